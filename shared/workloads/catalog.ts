import * as z from 'zod';
import { invalid } from '../errors.ts';
import { shown } from '../input/fields.ts';
import { suggest } from '../input/suggest.ts';
import { httpWorkload } from './custom/http.ts';
import { sqlWorkload } from './custom/sql.ts';
import { contentionWorkload } from './shop/contention.ts';
import { ordersWorkload } from './shop/orders.ts';
import { legacyWorkloads } from './sysbench/legacy.ts';
import { oltpWorkloads } from './sysbench/oltp.ts';
import { singleStatementWorkloads } from './sysbench/single-statements.ts';
import type { Options, Workload } from './workload.ts';

export const WORKLOADS: Workload[] = [
  ...oltpWorkloads,
  ...singleStatementWorkloads,
  ...legacyWorkloads,
  ordersWorkload,
  contentionWorkload,
  sqlWorkload,
  httpWorkload,
];

export function workloadNamed(name: string): Workload {
  const found = WORKLOADS.find((workload) => workload.name === name);
  if (found) return found;
  const names = WORKLOADS.map((workload) => workload.name);
  throw invalid(`There is no workload ${shown(name)}. ${suggest(name, names)}`, 'unknown_workload');
}

export function defaultOptions(workload: Workload): Options {
  const entries = Object.entries(workload.options.shape).map(([name, option]) => [
    name,
    z.safeParse(option, undefined).data,
  ]);
  return Object.fromEntries(entries);
}

export const workloadInfo = z.object({
  name: z.string(),
  summary: z.string(),
  options: z.array(z.object({ name: z.string(), default: z.unknown(), description: z.string() })),
});
export type WorkloadInfo = z.output<typeof workloadInfo>;

export function describeWorkload(workload: Workload): WorkloadInfo {
  const defaults = defaultOptions(workload);
  const options = Object.entries(workload.options.shape).map(([name, option]) => ({
    name,
    default: defaults[name] ?? null,
    description: (option as z.ZodType).description ?? '',
  }));
  return { name: workload.name, summary: workload.summary, options };
}
