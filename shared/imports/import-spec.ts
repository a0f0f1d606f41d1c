import type { JobSpec } from '../jobs/job-spec.ts';

/** What an imported job has in place of a spec. A log does not say enough to repeat its run. */
export interface ImportSpec extends Partial<JobSpec> {
  name: string;
  targets: string[];
  labels: Record<string, string>;
  imported: { cell: string; file: string; line: number; tool: string }[];
  /** What looked like a run and was left out, as sentences. */
  skipped: string[];
}

export const isImported = (spec: JobSpec | ImportSpec): spec is ImportSpec => 'imported' in spec;
