import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { failed } from '../../../shared/base/errors.ts';
import type { EngineSetup, FromEngine, LoopSummary, ToEngine } from './engine-messages.ts';
import type { SampleBatch } from './samples.ts';

// For the engine's thread. V8 takes a loop that allocates so little for idle, and stops it for 10 ms to shrink the heap.
setFlagsFromString('--no-memory-reducer');
setFlagsFromString('--expose-gc');

export interface Engine {
  /** Settles when every connection is open and prepared. */
  ready: Promise<{ roundTripsMs: (number | null)[] }>;
  run(windowStartMs: number): Promise<LoopSummary[]>;
  /** Stops the load if it is still running, and waits until the target has been let go. */
  close(): Promise<void>;
}

/** Starts the engine's thread. The build puts its file beside the bundle that holds this one. */
export function startEngine(
  sides: EngineSetup[],
  onSamples: (side: number, batch: SampleBatch) => void,
  onProgress: (sequenceEnd: number) => void,
): Engine {
  const thread = new Worker(new URL('./engine-thread.js', import.meta.url), { workerData: sides });
  const tell = (message: ToEngine): void => thread.postMessage(message);
  let onReady = (_: { roundTripsMs: (number | null)[] }): void => {};
  const finished = new Promise<LoopSummary[]>((resolve, reject) => {
    thread.on('message', (message: FromEngine) => {
      if (message.type === 'samples') onSamples(message.side, message.batch);
      else if (message.type === 'progress') onProgress(message.sequenceEnd);
      else if (message.type === 'ready') onReady(message);
      else if (message.type === 'finished') resolve(message.summaries);
      else reject(failed(message.failure.code, message.failure.message));
    });
    thread.on('error', reject);
    thread.on('exit', () => reject(new Error('The engine thread ended early.')));
  });
  const ready: Engine['ready'] = new Promise((resolve, reject) => {
    onReady = resolve;
    finished.catch(reject);
  });
  ready.catch(() => {});

  return {
    ready,
    run(windowStartMs) {
      tell({ type: 'start', windowStartMs });
      return finished;
    },
    async close() {
      tell({ type: 'stop' });
      await finished.catch(() => {});
      await thread.terminate();
    },
  };
}
