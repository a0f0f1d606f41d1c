// What the operations of the sql and http workloads have in common.
import * as z from 'zod';
import { invalid } from '../../base/errors.ts';
import { decimal, duration, shown } from '../../base/input/fields.ts';
import { suggest } from '../../base/input/suggest.ts';
import { variablesInput } from './generator-input.ts';

const MAX_OPERATIONS = 40;

export const thinkTime = duration(0, 3_600_000).optional();

export const operationFields = {
  weight: decimal(0, 1e9).default(1),
  vars: variablesInput.optional(),
  thinkTime,
};

export const operationsOf = <Operation extends z.ZodType<{ weight: number }>>(operation: Operation) =>
  z
    .record(z.string().min(1).max(64), operation)
    .refine((all) => Object.keys(all).length <= MAX_OPERATIONS, `takes at most ${MAX_OPERATIONS}.`)
    .refine((all) => Object.values(all).some(({ weight }) => weight > 0), 'needs one with a weight above 0.');

export function checkVariables(used: string[], known: string[], where: string): void {
  const unknown = used.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw invalid(
    `${where} uses the unknown variable ${shown(unknown)}. ${suggest(unknown, known) || 'Declare it under vars.'}`,
  );
}
