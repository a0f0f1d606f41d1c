import { expect, it } from 'vitest';
import { planOn, TWO_HOSTS } from '../../support/plans.ts';

const DB = 'mysql://u@127.0.0.1:1/d';
const RDS = 'mysql://u@a.x.us-east-1.rds.amazonaws.com/d';
const stages = [
  { name: 'calm', duration: 5, rate: 10 },
  { duration: 10, rate: 100 },
];
const acting = (action: object) => ({ actions: [{ at: 1, ...action }] });

it('takes its length from the stages, and gives each side time of its own', () => {
  const { spec, cells } = planOn(TWO_HOSTS, { stages });
  expect(spec).toMatchObject({ duration: '15s', stages: [{ name: 'calm' }, { name: 'stage-2' }] });
  expect(cells[0]).toMatchObject({ rate: 70, pairing: { mode: 'sequential' } });
});

it('gives a failover an eventTimeout, and one trial', () => {
  const { spec } = planOn({ a: { url: RDS, allowServerChanges: true } }, acting({ failover: 'rds' }));
  expect(spec).toMatchObject({ eventTimeout: '5s', repeats: 1 });
});

it.each([
  [{ stages: [{ duration: 1 }] }, 'either "rate" or "connections"'],
  [{ stages: [stages[0], stages[0]] }, 'stages[1].name is the name of an earlier one'],
  [{ stages, duration: 20 }, 'the stages last 15s'],
  [{ stages, rate: 5 }, 'rate cannot go with stages'],
  [{ stages, pairing: 'turns' }, 'cannot be turns in a drill'],
  [{ stages: [{ duration: 1, connections: 9 }], connections: 4 }, 'the stages go up to 9'],
  [{ stages, thresholds: { check: 'p99 < 1s', where: { stage: 'clam' } } }, 'calm'],
  [{ ...acting({ at: 30, sql: 'DO 1' }), duration: 30 }, 'must be before the end'],
  [acting({ sql: 'DO 1', failover: 'rds' }), 'takes one of'],
  [acting({ call: 'http://127.0.0.1/' }), 'registered target, not a URL'],
  [acting({ failover: 'rds' }), 'allowServerChanges'],
  [{ thresholds: 'lostWrites == 0' }, 'only the workload ledger'],
  [{ thresholds: 'replicaLag < 2s' }, 'registered with none'],
  [{ thresholds: 'writeOutage < 2s' }, 'no operation that writes'],
])('refuses %j', (job, message) => {
  expect(() => planOn({ a: DB }, job)).toThrow(message);
});

it.each([
  [{ allowCustomSql: false }, { sql: 'DO 1' }, 'allows no custom SQL'],
  [{ allowWrites: false }, { sql: 'SELECT 1', revert: 'DROP TABLE t' }, 'allows no writes'],
  [{ allowServerChanges: true }, { failover: 'rds' }, 'is not the endpoint of an RDS instance'],
])('keeps from a target with %j the action %j', (guards, action, message) => {
  expect(() => planOn({ a: { url: DB, ...guards } }, acting(action))).toThrow(message);
});
