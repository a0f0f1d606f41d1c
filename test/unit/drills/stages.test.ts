import { describe, expect, it } from 'vitest';
import { runDrill } from '../../support/fake-drill.ts';
import { between, runLoop } from '../../support/fake-loop.ts';

const sentIn = ({ runs }, fromMs: number, untilMs: number) =>
  runs.flatMap(({ sent }) => sent).filter(({ atMs }) => atMs >= fromMs && atMs < untilMs).length;
const openAt = ({ runs }, ms: number) =>
  runs.reduce((all, { openAtMs }) => all + (openAtMs.findLast(([atMs]) => atMs <= ms)?.[1] ?? 0), 0);
const instant = { reply: () => ({ afterMs: 0 }) };

describe('stages of rate', () => {
  it('give each its arrivals over the fleet, and a ramp the area under it', async () => {
    const stages = [
      { duration: '1500ms', rate: 20 },
      { duration: 4, rate: 220, ramp: true },
      { duration: 1, rate: 7 },
    ];
    const drill = await runDrill({ stages, connections: 6, workers: 3 }, instant);
    expect(drill.stages.map(({ arrivals }) => arrivals)).toEqual([30, 480, 7]);
    expect([sentIn(drill, 2000, 4000), sentIn(drill, 4000, 5000)]).toEqual([
      between(187, 193),
      between(167, 173),
    ]);
  });

  // One connection does 100 events a second.
  const spike = (seconds: number) => [
    { name: 'calm', duration: 5, rate: 50 },
    { name: 'rush', duration: 2, rate: 200 },
    { name: 'after', duration: seconds, rate: 50 },
  ];

  it('carry a backlog into the next, and have recovered when it is worked off', async () => {
    const drill = await runDrill({ stages: spike(10), connections: 1 });
    const [, rush, after] = drill.stages;
    expect(rush).toMatchObject({ arrivals: 400, counts: { events: between(195, 201) } });
    expect(after).toMatchObject({ arrivals: 500, counts: { events: between(690, 705) } });
    // 200 are left over, and 50 a second of them go.
    expect(rush.recoveryMs).toEqual(between(3500, 4500));
    expect(['recovery < 5s', 'recovery < 3s'].map((check) => drill.check(check).outcome)).toEqual([
      'pass',
      'fail',
    ]);
  });

  it('never pass a recovery that the trial ended before', async () => {
    const drill = await runDrill({ stages: spike(2), connections: 1 });
    expect(drill.check('recovery < 60s')).toMatchObject({ observed: null, outcome: 'inconclusive' });
    expect(drill.check('recovery < 1s').outcome).toBe('fail');
  });

  it('go on at a hand-over from where the first worker stopped', async () => {
    const job = { stages: [{ duration: 10, rate: 200, ramp: true }], connections: 4 };
    const part = (fromMs: number, untilMs: number) =>
      runDrill(job, { ...instant, load: { segment: { fromMs, untilMs, cutOffMs: 10_000 } } });
    const parts = [await part(0, 6000), await part(6000, 10_000)];
    expect(parts.map(({ stages }) => stages[0].arrivals)).toEqual([360, 640]);
  });
});

describe('stages of connections', () => {
  it("open and close the fleet's, to the exact number", async () => {
    const stages = [1, 11, 4].map((connections) => ({ duration: 1, connections }));
    const drill = await runDrill({ stages, workers: 3 });
    expect([500, 1500, 2500].map((ms) => openAt(drill, ms))).toEqual([1, 11, 4]);
    expect(drill.stages.map(({ counts }) => counts.events)).toEqual([
      between(99, 101),
      between(1080, 1100),
      between(400, 415),
    ]);
    expect(drill.stages.map(({ counts }) => counts.reconnects + counts.errors)).toEqual([0, 0, 0]);
    expect(drill.outages).toEqual([]);
  });

  it('ramp evenly', async () => {
    const drill = await runDrill({ stages: [{ duration: 4, connections: 9, ramp: true }], workers: 2 });
    expect([0, 1000, 2000, 3000].map((ms) => openAt(drill, ms + 20))).toEqual([1, 3, 5, 7]);
  });

  it('can follow a rate', async () => {
    const stages = [
      { duration: 1, rate: 10 },
      { duration: 1, connections: 2 },
    ];
    const drill = await runDrill({ stages });
    expect([sentIn(drill, 0, 1000), sentIn(drill, 1000, 2000)]).toEqual([10, between(196, 202)]);
  });
});

describe('reconnectEvery', () => {
  const login = (atMs: number) => (atMs < 0 ? 0 : 5);

  it("makes the login part of the first event's latency, and is no outage", async () => {
    const run = await runLoop({ login, load: { reconnectEvery: 3, events: 9 } });
    expect(run.loginsAtMs.slice(1)).toEqual([30, 65]);
    expect(run).toMatchObject({ reconnects: 0, longestOutageMs: 0, latencyMs: { min: 10, max: 15 } });
  });

  it('reports the logins by themselves', async () => {
    const drill = await runDrill({ duration: 1 }, { login, load: { reconnectEvery: 1 } });
    expect(drill.connectMs).toMatchObject({ min: 5, max: 5 });
  });

  it('fails the event whose login is refused', async () => {
    const refusing = (atMs: number) => (atMs === 10 ? 'refused' : 0);
    expect(await runLoop({ login: refusing, load: { reconnectEvery: 1, events: 3 } })).toMatchObject({
      events: 2,
      errors: 1,
    });
  });
});

it('replaces a connection that is silent for the eventTimeout, and times the event that it gave up', async () => {
  const reply = ({ atMs }) => atMs === 100 && { afterMs: 1e6 };
  const run = await runLoop({ reply, load: { eventTimeoutMs: 300 } });
  expect(run).toMatchObject({ errorsByCode: { timeout: 1 }, reconnects: 1, events: between(65, 70) });
  expect(run.latencyMs.max).toEqual(between(300, 311));
});
