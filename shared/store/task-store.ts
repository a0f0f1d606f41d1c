// What the workers of one step leave for each other and the aggregator. It is deleted once merged.
import type { Task, TaskOutcome, WorkerReply } from '../jobs/messages.ts';
import type { SliceChunk, SliceTotals } from '../stats/tally.ts';
import { type Key, padded, type Table, unpack } from './table.ts';

export interface TaskState {
  index: number;
  state: 'claimed' | 'ready' | 'done';
  beatAtMs: number;
  rowsLoaded?: number;
  outcome?: TaskOutcome;
  reply?: WorkerReply;
}

const stepPartition = (jobId: string, step: number): string => `step#${jobId}#${step}`;
const stateKey = (task: Task): Key => ({ pk: stepPartition(task.jobId, task.step), sk: padded(task.index) });
// A partition a slice: one takes 1,000 write units a second, which a fleet's histograms would exceed.
const slicePartition = (task: Task): string => `slice#${task.jobId}#${task.step}#${task.index}`;

export class TaskStore {
  constructor(private readonly table: Table) {}

  /**
   *   delivery 1: put if absent -> runs the task
   *   delivery 2: put if absent -> refused, waits for delivery 1
   *   SDK retry of delivery 1   -> same owner, so it is let through
   */
  claim(task: Task, owner: string): Promise<boolean> {
    const state: TaskState = { index: task.index, state: 'claimed', beatAtMs: Date.now() };
    const freeOrOurs = { text: 'attribute_not_exists(#pk) OR #owner = :owner', values: { ':owner': owner } };
    return this.table.put({ ...stateKey(task), ...state, owner }, freeOrOurs);
  }

  /** Also a heartbeat. */
  async report(task: Task, change: Partial<TaskState> = {}): Promise<void> {
    await this.table.set(stateKey(task), { ...change, beatAtMs: Date.now() });
  }

  async state(task: Task): Promise<TaskState | undefined> {
    return (await this.table.get(stateKey(task))) as TaskState | undefined;
  }

  async states(jobId: string, step: number): Promise<TaskState[]> {
    return (await this.table.all(stepPartition(jobId, step))) as unknown as TaskState[];
  }

  async putChunk(task: Task, number: number, chunk: SliceChunk): Promise<void> {
    await this.table.putDocument({ pk: slicePartition(task), sk: `chunk#${padded(number)}` }, chunk);
  }

  async chunks(task: Task, from = 0): Promise<SliceChunk[]> {
    const after = from ? `chunk#${padded(from - 1)}` : undefined;
    return (await this.table.all(slicePartition(task), { prefix: 'chunk#', after })).map(unpack<SliceChunk>);
  }

  async putTotals(task: Task, totals: SliceTotals): Promise<void> {
    await this.table.putDocument({ pk: slicePartition(task), sk: 'totals' }, totals);
  }

  totals(task: Task): Promise<SliceTotals | undefined> {
    return this.table.getDocument({ pk: slicePartition(task), sk: 'totals' });
  }

  async deleteStep(jobId: string, step: number): Promise<void> {
    const states = await this.states(jobId, step);
    await Promise.all(
      states.map(({ index }) => this.table.deleteAll(slicePartition({ jobId, step, index }))),
    );
    await this.table.deleteAll(stepPartition(jobId, step));
  }
}
