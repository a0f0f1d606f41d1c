// Whether two sides read the same tables in the same way.

import { unique } from '../../../shared/base/group-by.ts';
import { askBoth, type Both, mapBoth } from './examiner.ts';
import type { Diffing } from './findings.ts';
import type { Sampled, SampledStep } from './sampler.ts';

/** A plan depends on the values, and near a tipping point on chance, so most of the samples must differ. */
const SAMPLES = 5;

const isSame = ([ours, theirs]: Both<string[]>): boolean => ours.join('\n') === theirs.join('\n');

function changeText([ours, theirs]: Both<string[]>, [cell, reference]: Both<string>): string {
  const [gained, lost] = [
    ours.filter((line) => !theirs.includes(line)),
    theirs.filter((line) => !ours.includes(line)),
  ];
  return gained.length && lost.length
    ? `${cell} has "${unique(gained).join('; ')}" in place of ${reference}'s "${unique(lost).join('; ')}".`
    : `${cell} ${ours.length === theirs.length ? 'joins the tables in another order than' : 'has other steps in its plan than'} ${reference}.`;
}

export async function comparePlans(operation: Sampled, { examiners, findings }: Diffing): Promise<void> {
  const byStep = new Map<number, { step: SampledStep; plans: Both<string[]>[] }>();
  const seen = new Set<string>();
  for (let sample = 0; sample < SAMPLES; sample++) {
    for (const step of operation.steps(`${sample} for a plan`)) {
      const texts = mapBoth(step.drawn, (drawn, side) => (drawn ? examiners[side].textOf(drawn) : ''));
      if (seen.has(texts.join())) continue;
      seen.add(texts.join());
      const [ours, theirs] = await askBoth(texts, (sql, side) => examiners[side].planOf(sql));
      if (ours && theirs)
        byStep.set(step.index, { step, plans: [...(byStep.get(step.index)?.plans ?? []), [ours, theirs]] });
    }
  }
  for (const { step, plans } of byStep.values()) {
    findings.plans++;
    const changed = plans.filter((both) => !isSame(both));
    const [first] = changed;
    if (first && 2 * changed.length > plans.length)
      findings.add('plan', operation.name, step, changeText(first, findings.names), {
        cell: first[0],
        reference: first[1],
      });
  }
}
