import * as z from 'zod';
import { closed, decimal, refuse } from '../input/fields.ts';
import { isMoreBetter } from './metrics.ts';
import { conditionText, parseCondition } from './threshold.ts';

const slo = conditionText.transform((source, context): string => {
  const { metric, operator, isRelative } = parseCondition(source);
  if (!isRelative && !isMoreBetter(metric) && !operator.startsWith('>')) return source;
  return refuse(context, 'must be an upper limit on a latency or on errors, such as "p99 < 20ms".');
});

const asShare = (input: unknown): unknown =>
  typeof input === 'string' ? input.replace(/\s*%$/, 'e-2') : input;

export const capacityInput = closed({
  slo: slo.describe('The objective, such as "p99 < 20ms"'),
  precision: z
    .preprocess(asShare, decimal(0.01, 0.5))
    .default(0.05)
    .describe('It stops when a rate that held and one that did not are this close. Default: 5%'),
});
export type Capacity = z.output<typeof capacityInput>;
