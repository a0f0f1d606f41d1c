// Each stage's own comparison. Two sides can be alike in the calm, and far apart in the rush.

import { COMPARED_METRICS, type StageComparison } from '../../contract/findings.ts';
import { eventsCalled } from '../../planning/option-labels.ts';
import { draftsFor, factsOfDraft, headlineOf, type Judging, testsOf } from './compare.ts';
import { unfairnessOf } from './fairness.ts';
import { type Pair, stagePair } from './pairs.ts';
import { sentenceOf } from './sentences.ts';

export function compareStages(pairs: Pair[], { namer, tolerance }: Judging): StageComparison[] {
  const all = pairs.flatMap((pair) =>
    (pair.cell.stages ?? []).flatMap(({ name }) => {
      const own = stagePair(pair, name);
      return own ? { pair, own, stage: name, drafts: draftsFor(own, COMPARED_METRICS) } : [];
    }),
  );
  const tests = testsOf(all.flatMap(({ drafts }) => drafts));
  return all.flatMap(({ pair, own, stage, drafts }) => {
    const names = namer.pair(pair);
    const [headline, unfairness] = [headlineOf(own, drafts), unfairnessOf(pair, names)];
    const setting = `${names.setting.replace(/: $/, ', ')}stage ${stage}: `;
    return drafts.map((draft) => {
      const test = tests.get(draft);
      const facts = { ...factsOfDraft(draft, test, unfairness, tolerance), headline: draft === headline };
      const wording = { events: eventsCalled(pair.cell), family: test?.family ?? 0, tolerance };
      return { ...facts, stage, sentence: sentenceOf(facts, { ...names, setting }, wording), evidence: [] };
    });
  });
}
