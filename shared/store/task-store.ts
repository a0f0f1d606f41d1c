// What the workers of one step leave for each other and the aggregator. It is deleted once merged.
import type { Observation } from '../analysis/evidence/readings.ts';
import type { SliceChunk, SliceTotals } from '../stats/tally.ts';
import type { Task, TaskOutcome } from './messages.ts';
import { allLong, type Key, padded, putLong, type Table, unpack } from './table.ts';

export interface TaskState {
  index: number;
  part: number;
  /** `between` is from the end of one part to the start of the next. */
  state: 'claimed' | 'ready' | 'between' | 'done';
  /** Its last sign of life. Between parts, when the next one is due. */
  beatAtMs: number;
  /** Over all its parts so far. */
  workedMs?: number;
  rowsLoaded?: number;
  /** Above every value that a slice's sequences had given. Unless it is `done`, it may have gone on since. */
  sequenceEnd?: number;
  outcome?: TaskOutcome;
}

const stepPartition = (jobId: string, step: number): string => `step#${jobId}#${step}`;
const stateKey = (task: Task): Key => ({ pk: stepPartition(task.jobId, task.step), sk: padded(task.index) });
// A partition a slice: one takes 1,000 write units a second, which a fleet's histograms would exceed.
const slicePartition = (task: Task): string => `slice#${task.jobId}#${task.step}#${task.index}`;

/** Just before the first chunk that can hold this interval. */
export const chunkCursor = (interval: number): string => `chunk#${padded(interval)}`;

export class TaskStore {
  constructor(private readonly table: Table) {}

  /**
   *   delivery 1: put if absent -> runs the task
   *   delivery 2: put if absent -> refused, waits for delivery 1
   *   SDK retry of delivery 1   -> same owner, so it is let through
   */
  claim(task: Task, owner: string): Promise<boolean> {
    const { index, part = 0 } = task;
    const claimed = { index, part, state: 'claimed', beatAtMs: Date.now(), owner };
    if (part === 0) {
      const freeOrOurs = {
        text: 'attribute_not_exists(#pk) OR #owner = :owner',
        values: { ':owner': owner },
      };
      return this.table.put({ ...stateKey(task), ...claimed }, freeOrOurs);
    }
    const nextOrOurs = {
      text: '(#part = :before AND #state = :between) OR #owner = :owner',
      values: { ':before': part - 1, ':between': 'between', ':owner': owner },
    };
    return this.table.set(stateKey(task), claimed, nextOrOurs);
  }

  /** Also a heartbeat. One that arrives after the end of its part changes nothing. */
  async report(task: Task, change: Partial<TaskState> = {}): Promise<void> {
    const stillWorking = {
      text: '#part = :ours AND #state IN (:claimed, :ready)',
      values: { ':ours': task.part ?? 0, ':claimed': 'claimed', ':ready': 'ready' },
    };
    await this.table.set(stateKey(task), { beatAtMs: Date.now(), ...change }, stillWorking);
  }

  async state(task: Task): Promise<TaskState | undefined> {
    return (await this.table.get(stateKey(task))) as TaskState | undefined;
  }

  async states(jobId: string, step: number): Promise<TaskState[]> {
    return (await this.table.all(stepPartition(jobId, step))) as unknown as TaskState[];
  }

  /** Chunks sort by the interval that they reach, so that a reader can begin at any interval. */
  async putChunk(task: Task, number: number, chunk: SliceChunk): Promise<void> {
    const sk = `${chunkCursor(chunk.closedBelow)}#${padded(task.part ?? 0)}#${padded(number)}`;
    await this.table.putDocument({ pk: slicePartition(task), sk }, chunk);
  }

  async chunks(task: Task, after?: string): Promise<{ chunks: SliceChunk[]; cursor: string | undefined }> {
    const items = await this.table.all(slicePartition(task), { prefix: 'chunk#', after });
    return { chunks: items.map(unpack<SliceChunk>), cursor: items.at(-1)?.sk ?? after };
  }

  async putTotals(task: Task, totals: SliceTotals): Promise<void> {
    await putLong(this.table, { pk: slicePartition(task), sk: `totals#${padded(task.part ?? 0)}` }, totals);
  }

  /** Of each segment that the task has run. */
  totals(task: Task): Promise<SliceTotals[]> {
    return allLong(this.table, slicePartition(task), 'totals#');
  }

  async putObservation(task: Task, observation: Observation): Promise<void> {
    await this.table.putDocument(
      { pk: slicePartition(task), sk: `observation#${padded(task.part ?? 0)}` },
      observation,
    );
  }

  /** Of each part of the leader's task, in order. */
  async observations(task: Task): Promise<Observation[]> {
    return (await this.table.all(slicePartition(task), { prefix: 'observation#' })).map(unpack<Observation>);
  }

  async deleteStep(jobId: string, step: number): Promise<void> {
    const states = await this.states(jobId, step);
    await Promise.all(
      states.map(({ index }) => this.table.deleteAll(slicePartition({ jobId, step, index }))),
    );
    await this.table.deleteAll(stepPartition(jobId, step));
  }
}
