// What a workload asks of its own trials: invariants on the data, and shares of its events.

import * as z from 'zod';
import { closed, decimal, shown, text } from '../../base/input/fields.ts';
import { suggest } from '../../base/input/suggest.ts';
import { verbOf } from '../../base/sql/code.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import { ALL_EVENTS, counterNamesOf, type Invariant, type Plan, type Share } from '../plan.ts';
import { onlyReads } from '../sql-text.ts';
import { Place } from './place.ts';
import { statementInput, withoutVariables } from './sql-statement.ts';

const MOST = 100;

const byName = <Item extends z.ZodType>(item: Item) =>
  z
    .record(z.string().min(1).max(100), item)
    .refine((all) => Object.keys(all).length <= MOST, `takes at most ${MOST}.`);

export const invariantsInput = byName(statementInput);

export const sharesInput = byName(
  closed({
    count: text(64),
    among: text(64).default(ALL_EVENTS),
    min: decimal(0, 1e9),
    max: decimal(0, 1e9),
  }).refine(({ min, max }) => min <= max, 'has a min above its max.'),
);

export const toInvariants = (inputs: z.output<typeof invariantsInput>, dialect: Dialect): Invariant[] =>
  Object.entries(inputs).map(([name, written]) => {
    const place = new Place(`Invariant ${shown(name)}`, ['invariants', name]);
    const sql = withoutVariables(written, place, dialect);
    // Any other statement finds no rows, and so would always hold.
    if (!['SELECT', 'TABLE'].includes(verbOf(sql)) || !onlyReads(sql))
      place.refuse('must be a SELECT that only reads, and finds the rows that are wrong.');
    return { name, sql };
  });

export function toShares(inputs: z.output<typeof sharesInput>, plan: Plan): Share[] {
  const [counters, others] = [counterNamesOf(plan), [...plan.operations.map(({ name }) => name), ALL_EVENTS]];
  const known = [...counters, ...others];
  return Object.entries(inputs).map(([name, share]) => {
    for (const key of ['count', 'among'] as const) {
      const place = new Place(`Share ${shown(name)}`, ['shares', name, key]);
      const meanings = known.filter((some) => some === share[key]).length;
      if (meanings === 0)
        place.refuse(
          `names ${shown(share[key])}, which is no counter or operation. ${suggest(share[key], known)}`,
        );
      if (meanings > 1) place.refuse(`names ${shown(share[key])}, which stands for two things. Rename one.`);
    }
    return { name, ...share };
  });
}
