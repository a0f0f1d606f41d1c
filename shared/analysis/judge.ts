// All that is concluded from a job's cells. It is worked out on reading, so it always agrees with them.

import type { Coverage, DiffCoverage, Difference, DiffRecord } from '../contract/differences.ts';
import type { CapacityResult, Knee } from '../contract/findings.ts';
import type { Capacity, JobSpec } from '../contract/job.ts';
import { USUAL_TOLERANCE } from '../contract/job.ts';
import { type ImportSpec, isImported } from '../contract/job-status.ts';
import { isThroughput } from '../contract/metrics.ts';
import type { CellResult, CellWithVariables, Findings } from '../contract/result.ts';
import type { SetupResult, Winner } from '../contract/setups.ts';
import { parseCondition } from '../contract/threshold.ts';
import type { Warning } from '../contract/warning.ts';
import { cellName, isChosen } from '../planning/factors.ts';
import { setupsOf } from '../planning/setups.ts';
import { assess } from './assessment.ts';
import { baselineWarnings } from './baselines/baseline-warnings.ts';
import { UNNAMED_WORKLOAD } from './baselines/matching.ts';
import type { EvaluatedCheck } from './checks/checks.ts';
import type { Judging } from './comparisons/compare.ts';
import { comparePairs } from './comparisons/compare.ts';
import { kneesOf } from './comparisons/knees.ts';
import { Namer } from './comparisons/namer.ts';
import { compareOperations, rareOperationWarnings } from './comparisons/operations.ts';
import type { Pair } from './comparisons/pairs.ts';
import { estimateOf, type InnerPair, pairsWithBaseline } from './comparisons/pairs.ts';
import { engineWarnings, settingDifferences, tlsWarnings } from './comparisons/setting-differences.ts';
import { type Baseline, sidesOf } from './comparisons/side.ts';
import { compareStages } from './comparisons/stages.ts';
import { differencesOf, diffWarnings, pairCoverage } from './differences.ts';
import { setupWarnings, winnersOf } from './setups/winners.ts';
import { cacheWarning } from './warnings/evidence-warnings.ts';

export interface Judgement extends Findings {
  /** With the warnings that only the whole job can give. */
  cells: CellResult[];
  capacity: CapacityResult[];
  knees: Knee[];
  setups: SetupResult[];
  winners: Winner[];
  differences: Difference[];
  diffCoverage: DiffCoverage[];
  coverage: Coverage | null;
  evaluated: EvaluatedCheck[];
}

function rateWarning(cell: CellResult, { thresholds }: JobSpec): Warning | undefined {
  const idle = thresholds.find(
    ({ check, where }) => isThroughput(parseCondition(check).metric) && isChosen(cell, where),
  );
  if (!idle || cell.rate === null) return undefined;
  return {
    code: 'tps_under_fixed_rate',
    message: `The rate fixes the throughput, so "${idle.check}" holds until the target can no longer keep up. Check a latency such as p99, or drop the rate.`,
  };
}

function importWarnings({ skipped }: ImportSpec, pairs: InnerPair[]): Warning[] {
  const unknown = {
    code: 'workload_unknown',
    message:
      'The logs do not show their command lines, so check that the runs that are compared did the same work.',
  };
  return [
    ...skipped.map((message) => ({ code: 'run_skipped', message })),
    ...(pairs.some(({ cell }) => cell.use === UNNAMED_WORKLOAD) ? [unknown] : []),
  ];
}

function findingsOf(pairs: Pair[], judging: Judging): Findings {
  const operations = compareOperations(pairs, judging);
  return {
    comparisons: comparePairs(pairs, judging, operations),
    operationComparisons: [...operations.values()].flat(),
    stageComparisons: compareStages(pairs, judging),
    settingDifferences: settingDifferences(pairs),
    warnings: [...rareOperationWarnings(pairs), ...engineWarnings(pairs), ...tlsWarnings(pairs)],
  };
}

/** `baseline` is null for a job that has none, or has not yet looked for it. */
export function judge(
  given: JobSpec | ImportSpec,
  cells: CellWithVariables[],
  baseline: Baseline | null,
  diffs: DiffRecord[] = [],
  setups: SetupResult[] = [],
): Judgement {
  const spec = isImported(given) ? undefined : given;
  const { planned, sides, namer, inner, stored, capacity, evaluated } = assess(spec, cells, baseline, diffs);
  const pairs = [...inner, ...stored];
  const findings = findingsOf(pairs, { namer, tolerance: spec?.tolerance ?? USUAL_TOLERANCE });
  const diffCoverage = diffs.map((diff) => pairCoverage(diff, cells));
  const warned = cells.map(({ variables: _all, operationTrials: _trials, stageTrials: _stages, ...cell }) => {
    const pair = inner.find((some) => some.differsIn === 'target' && some.cell.id === cell.id);
    const more = [
      pair && cell.queries?.read && cacheWarning(pair),
      spec && !spec.capacity && rateWarning(cell, spec),
    ];
    return { ...cell, warnings: [...cell.warnings, ...more.flatMap((warning) => warning || [])] };
  });
  return {
    cells: warned,
    ...findings,
    warnings: [
      ...diffWarnings(diffs),
      ...setupWarnings(setups),
      ...findings.warnings,
      ...(isImported(given) ? importWarnings(given, inner) : []),
      ...(baseline ? baselineWarnings(sides, stored, baseline) : []),
    ],
    setups: spec
      ? spec.targets.flatMap((target) =>
          setupsOf(spec).flatMap(({ name }) =>
            setups.filter((one) => one.target === target && one.name === name),
          ),
        )
      : [],
    winners: spec ? winnersOf(spec, sides, namer, setups) : [],
    differences: differencesOf(diffs, cells, findings.operationComparisons),
    diffCoverage,
    coverage:
      diffCoverage.flatMap(({ coverage }) => coverage ?? []).sort((a, b) => a.share - b.share)[0] ?? null,
    capacity,
    knees: kneesOf(planned, namer),
    evaluated,
  };
}

/** Holds one stored job against others, whatever baseline it ran with. */
export function compareWithBaseline(
  cells: CellWithVariables[],
  baseline: Baseline,
  search?: Capacity | null,
  tolerance = USUAL_TOLERANCE,
): Findings {
  const sides = sidesOf(cells, search);
  const pairs = pairsWithBaseline(sides, baseline);
  const rateless = pairs
    .filter((pair) => search && !estimateOf(pair, 'tps'))
    .map(({ cell }) => ({
      code: 'no_capacity',
      message: `${cellName(cell)} cannot be compared: its search, or the baseline's, did not finish or found no rate that holds.`,
    }));
  const findings = findingsOf(pairs, { namer: new Namer(sides), tolerance });
  return {
    ...findings,
    warnings: [...findings.warnings, ...rateless, ...baselineWarnings(sides, pairs, baseline)],
  };
}
