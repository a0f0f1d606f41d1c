// All that is concluded from a job's cells. It is worked out on reading, so it always agrees with them.

import { type ImportSpec, isImported } from '../imports/import-spec.ts';
import type { JobSpec } from '../jobs/job-spec.ts';
import type { CapacityResult } from '../results/capacity.ts';
import { cacheWarning } from '../results/evidence-warnings.ts';
import type { CellResult, Findings, Warning } from '../results/result.ts';
import { UNNAMED_WORKLOAD } from './baseline.ts';
import { capacityOf, stepsOf } from './capacity-search.ts';
import { type Hearing, hearChecks, isChosen } from './checks.ts';
import { comparePairs } from './compare.ts';
import { baselineWarnings, settingDifferences } from './differences.ts';
import { kneesOf } from './knees.ts';
import { isThroughput } from './metrics.ts';
import { Namer } from './names.ts';
import { type InnerPair, pairsWithBaseline, pairsWithin } from './pairs.ts';
import { type Baseline, sideOf } from './side.ts';
import { parseCondition } from './threshold.ts';

export interface Judgement extends Findings {
  /** With the warnings that only the whole job can give. */
  cells: CellResult[];
  capacity: CapacityResult[];
  knees: ReturnType<typeof kneesOf>;
  hearings: Hearing[];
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

/** `baseline` is null for a job that has none, or has not yet looked for it. */
export function judge(
  given: JobSpec | ImportSpec,
  cells: CellResult[],
  baseline: Baseline | null,
): Judgement {
  const spec = isImported(given) ? undefined : given;
  const search = spec?.capacity;
  // Each search takes its own steps, so only the cells that it starts from are alike.
  const planned = search ? cells.filter(({ rate }) => rate === null) : cells;
  const namer = new Namer(planned);
  const sides = planned.map(sideOf);
  const inner = pairsWithin(sides);
  const stored = baseline ? pairsWithBaseline(sides, baseline) : [];
  const pairs = [...inner, ...stored];

  const capacity = search
    ? planned.map((from) => capacityOf(from, stepsOf(from, cells), search, namer.setting(from, ['target'])))
    : [];
  const checked = capacity.length
    ? cells.filter(({ id }) => capacity.some(({ cell }) => cell === id))
    : cells;
  const hearings = spec
    ? [...hearChecks(spec, checked, pairs, namer), ...unheld(spec, capacity, planned)]
    : [];

  const warned = cells.map((cell) => {
    const pair = inner.find((some) => some.differsIn === 'target' && some.cell.id === cell.id);
    const more = [
      pair && cell.queries?.read && cacheWarning(pair),
      spec && !search && rateWarning(cell, spec),
    ];
    return { ...cell, warnings: [...cell.warnings, ...more.flatMap((warning) => warning || [])] };
  });
  return {
    cells: warned,
    comparisons: comparePairs(pairs, namer),
    settingDifferences: settingDifferences(pairs),
    warnings: [
      ...(isImported(given) ? importWarnings(given, inner) : []),
      ...(baseline ? baselineWarnings(sides, stored) : []),
    ],
    capacity,
    knees: kneesOf(planned, namer),
    hearings,
  };
}

/** Thresholds apply at the rate that a search found, so they fail where it found none. */
function unheld({ thresholds }: JobSpec, searches: CapacityResult[], planned: CellResult[]): Hearing[] {
  const cells = planned.filter(({ id }) => searches.some(({ from, rate }) => from === id && rate === null));
  const unknown = { observed: null, ratio: null, bounds: null, repeatsNeeded: null };
  return thresholds.flatMap(({ check, where, over }) =>
    cells
      .filter((cell) => isChosen(cell, where))
      .map(({ id }) => ({
        check: {
          check,
          cell: id,
          over,
          ...unknown,
          outcome: 'fail' as const,
          reason: 'No rate held the objective.',
        },
        wants: [],
      })),
  );
}

/** Holds one stored job against others, whatever baseline it ran with. */
export function compareWithBaseline(cells: CellResult[], baseline: Baseline): Findings {
  const sides = cells.map(sideOf);
  const pairs = pairsWithBaseline(sides, baseline);
  return {
    comparisons: comparePairs(pairs, new Namer(cells)),
    settingDifferences: settingDifferences(pairs),
    warnings: baselineWarnings(sides, pairs),
  };
}
