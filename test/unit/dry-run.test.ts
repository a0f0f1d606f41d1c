import { describe, expect, it } from 'vitest';
import { describePlan } from '../../shared/planning/dry-run.ts';
import { planReport } from '../../shared/reports/plan-report.ts';
import { jobPlanOf } from '../support/plans.ts';

const dryRunOf = (job: object, target = {}) => describePlan(jobPlanOf({ warmup: 0, ...job }, {}, target));
const textOf = (job: object) => planReport(dryRunOf(job)).replace(/\s+/g, ' ');
const sized = (use: string, tableSize: number) => ({ workloads: [{ use, with: { tableSize } }] });

describe("a dry run's loads", () => {
  it('names the tables of each variant', () => {
    const text = textOf({ workloads: [{ use: 'oltp_point_select', vary: { secondary: [false, true] } }] });
    expect(text).toMatch(/1 table \(sbtest1\) on a for oltp_point_select secondary=false/);
    expect(text).toMatch(/1 table \(sbtest1_\w{8}\) on a for oltp_point_select secondary=true/);
  });

  it('counts a table that variants share once, and once for each shard', () => {
    const job = { workloads: [{ use: 'oltp_point_select', vary: { tables: [1, 2] } }] };
    expect(dryRunOf(job, { shards: ['127.0.0.1:2'] }).loads).toMatchObject([
      { tables: ['sbtest1'], rows: 20_000 },
      { tables: ['sbtest2'], rows: 20_000 },
    ]);
  });

  it('counts a database that two targets name once', () => {
    expect(dryRunOf({ targets: ['a', 'b'] }).loads).toHaveLength(2);
    expect(dryRunOf({ targets: ['a', 'b'] }, { url: 'mysql://u@127.0.0.1:1/db' }).loads).toHaveLength(1);
  });

  it('reloads only the tables that a trial changed', () => {
    const workloads = ['oltp_delete', { use: 'oltp_read_only', with: { tables: 3 } }];
    expect(dryRunOf({ workloads }).loads.filter(({ isReset }) => isReset)).toMatchObject([
      { tables: ['sbtest1'], rows: 10_000, trial: 1 },
    ]);
  });

  it('loads nothing to reset a large table that only grew', () => {
    const job = { ...sized('oltp_insert', 3e6), repeats: 3 };
    expect(dryRunOf(job).estimatedLoadSeconds).toBe(100);
    expect(textOf(job)).toContain('undoes the writes to sbtest1 on a before 2 trials');
    expect(dryRunOf({ ...sized('oltp_insert', 30_000), repeats: 3 }).estimatedLoadSeconds).toBe(3);
  });
});

describe("a dry run's times", () => {
  it.each([
    [{ events: 100 }, 2, 10],
    [{ events: 16_000 }, 12, 10],
    [{ events: 100, rate: 5 }, 22, null],
    [{ events: 160, workloads: [{ use: 'sql', with: { query: 'SELECT 1', thinkTime: '3s' } }] }, 32, null],
    [{ events: 1e9 }, 542, 10],
  ])('follows the events of %j', (job, estimatedSeconds, assumedEventMs) => {
    expect(dryRunOf(job)).toMatchObject({ estimatedSeconds, assumedEventMs, mostSeconds: 542 });
  });

  it('gives the duration of a job with events only as a bound', () => {
    expect(textOf({ events: 100 })).toMatch(/Time: about 2s .* depends on the target.* at most 9m2s\./);
  });

  it('counts loading, roundly, also where nothing else is done', () => {
    const job = { ...sized('oltp_point_select', 2e9), duration: '96m' };
    expect(textOf(job)).toMatch(
      /about 1h36m .* about 19h, at an assumed 30,000 rows a second\. In all.* 20h\./,
    );
    expect(dryRunOf({ ...job, loadOnly: true })).toMatchObject({
      estimatedSeconds: 0,
      estimatedLoadSeconds: 66_667,
    });
    expect(textOf({ ...job, loadOnly: true })).toMatch(/already there\. Loading: about 19h/);
  });
});
