import type { Failure } from '../../../shared/errors.ts';
import type { Plan } from '../../../shared/workloads/plan.ts';
import type { Access } from '../access.ts';
import type { LoopSummary, SliceLoad } from './load-loop.ts';
import type { SampleBatch } from './samples.ts';

export interface EngineSetup {
  access: Access;
  driver: 'direct' | 'mysql2';
  plan: Plan;
  load: SliceLoad;
}

export type ToEngine = { type: 'start'; windowStartMs: number } | { type: 'stop' };

export type FromEngine =
  | { type: 'ready'; roundTripMs: number | null }
  | { type: 'samples'; batch: SampleBatch }
  | { type: 'finished'; summary: LoopSummary }
  | { type: 'failed'; failure: Failure };
