// One item of a job's `workloads`: a workload, its options, and the options to vary.

import type * as z from 'zod';
import { closed, shown } from '../base/input/fields.ts';
import { inputError, type Path, validate } from '../base/input/validate.ts';
import type { WorkloadEntry, workloadEntry } from '../contract/job.ts';
import { workloadNamed } from '../workloads/catalog.ts';
import { optionName } from './option-labels.ts';

function respell<Value>(options: Record<string, Value>, at: Path): Record<string, Value> {
  const names = Object.keys(options).map(optionName);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice) throw inputError(at, `sets ${shown(twice)} twice, under two spellings.`);
  return Object.fromEntries(Object.entries(options).map(([name, value]) => [optionName(name), value]));
}

/** Checks the options against the workload's own schema, and fills in their defaults. */
export function settleEntry(input: z.output<typeof workloadEntry>, at: Path): WorkloadEntry {
  const { name: use, options: schema } = workloadNamed(input.use.trim());
  const fixed = respell(input.with ?? {}, [...at, 'with']);
  const varied = Object.entries(respell(input.vary ?? {}, [...at, 'vary']));

  const vary: WorkloadEntry['vary'] = {};
  const loose = closed(schema.partial().shape);
  for (const [name, values] of varied) {
    if (Object.hasOwn(fixed, name)) throw inputError([...at, 'vary', name], 'is also set under "with".');
    vary[name] = values.map((value) => validate(loose, { [name]: value }, use, [...at, 'vary'])[name]);
  }
  const firsts = Object.fromEntries(varied.map(([name, values]) => [name, values[0]]));
  const options = validate(schema, { ...fixed, ...firsts }, use, [...at, 'with']);
  for (const [name] of varied) delete options[name];
  return { use, ...(input.label ? { label: input.label } : {}), with: options, vary };
}
