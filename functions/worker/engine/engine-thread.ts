// The timed loop has a thread to itself, so that histograms and calls to the store never pause it.

import { parentPort, workerData } from 'node:worker_threads';
import { must, toFailure } from '../../../shared/base/errors.ts';
import { loadProtocol } from '../protocols/registry.ts';
import { coarseAlarm, exactAlarm } from './alarm.ts';
import type { EngineSetup, FromEngine, ToEngine } from './engine-messages.ts';
import { LoadLoop } from './load-loop.ts';
import { compile } from './program.ts';
import { SampleBuffer } from './samples.ts';

const PROGRESS_EVERY_MS = 500;

const port = must(parentPort, 'to run in a thread');
const setup = workerData as EngineSetup;
const post = (message: FromEngine): void =>
  port.postMessage(message, message.type === 'samples' ? [message.batch.rows.buffer] : []);

const stopping = new AbortController();
const stopped = new Promise<never>((_, reject) => {
  stopping.signal.addEventListener('abort', () => reject(stopping.signal.reason));
});
stopped.catch(() => {});
const started = new Promise<number>((resolve) => {
  port.on('message', (message: ToEngine) =>
    message.type === 'start' ? resolve(message.windowStartMs) : stopping.abort(),
  );
});

const protocol = await loadProtocol(setup.access.target);
const program = compile(setup.plan, protocol.undoOf);
const driver = protocol.createDriver(setup.access, program, setup.driver);
const alarm = setup.load.rate === null ? coarseAlarm() : await exactAlarm();
const samples = new SampleBuffer((batch) => post({ type: 'samples', batch }));
const loop = new LoadLoop(setup.load, program, driver, alarm, samples);

const postProgress = (): void => post({ type: 'progress', sequenceEnd: loop.sequenceEnd });
const progress = setInterval(postProgress, PROGRESS_EVERY_MS);

let last: FromEngine;
try {
  const roundTripMs = await Promise.race([setup.load.isRelief ? null : driver.roundTripMs(), stopped]);
  await Promise.race([loop.connect(), stopped]);
  // Logging in leaves garbage, which would otherwise be collected under load.
  if (globalThis.gc) globalThis.gc();
  else driver.slowPaths.add('garbage is not collected before the start');
  post({ type: 'ready', roundTripMs });
  const summary = await loop.run(await Promise.race([started, stopped]), stopping.signal);
  const slowPaths = [...driver.slowPaths];
  last = { type: 'finished', summary: slowPaths.length ? { ...summary, slowPaths } : summary };
} catch (error) {
  last = { type: 'failed', failure: toFailure(error) };
}
loop.close();
clearInterval(progress);
postProgress();
await Promise.all([driver.finish(), alarm.close()]);
post(last);
