import { inputError } from '../input/validate.ts';
import type { JobPlan } from '../jobs/job-plan.ts';
import { headingOf } from '../results/cell-result.ts';
import { gatedPairs, isChosen } from './checks.ts';
import { pairsWithin } from './pairs.ts';
import { parseCondition } from './threshold.ts';

/** Refuses a threshold that would check nothing, before the job spends time on it. */
export function admitThresholds({ spec, cells }: JobPlan): void {
  const headings = cells.map(headingOf);
  const compared = gatedPairs(spec, pairsWithin(headings)).map(({ cell }) => cell);
  for (const [index, { check, where }] of spec.thresholds.entries()) {
    const refuse = (problem: string): never => {
      throw inputError(['thresholds', index], problem);
    };
    const { metric, isRelative } = parseCondition(check);
    const chosen = headings.filter((cell) => isChosen(cell, where));
    if (chosen.length === 0) refuse('has a "where" that matches none of the job\'s cells.');
    // One misspelt name in a list would leave its cells unchecked.
    for (const key of ['target', 'workload', 'connections', 'rate'] as const) {
      const stray = where?.[key]?.find((value) => !chosen.some((cell) => isChosen(cell, { [key]: [value] })));
      if (stray !== undefined)
        refuse(`has a "where" whose ${key} ${JSON.stringify(stray)} matches none of the job's cells.`);
    }
    if (metric === 'qps' && chosen.some(({ use }) => use === 'http'))
      refuse('checks qps, which HTTP has none of. Use tps.');
    if (!isRelative || spec.baseline || chosen.some((cell) => compared.includes(cell))) continue;
    refuse(
      compared.length
        ? 'chooses only cells that are themselves the baseline.'
        : 'needs a baseline. Add a second target, vary an option, or choose stored jobs with "baseline".',
    );
  }
}
