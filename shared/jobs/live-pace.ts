import { toMs } from '../input/quantities.ts';
import type { JobSpec } from './job-spec.ts';

/** How often a trial's live figures are merged and polled. On one machine, each time takes CPU from the measurement. */
export const liveEveryMs = ({ duration = '0s', events }: Partial<JobSpec>): number =>
  events || toMs(duration) < 8000 ? 1000 : 2000;
