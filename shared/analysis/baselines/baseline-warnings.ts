// What a reader must know of a stored baseline before trusting a comparison with it.

import { groupBy, unique } from '../../base/group-by.ts';
import { plural } from '../../base/text/format.ts';
import type { CellHeading } from '../../contract/result.ts';
import type { Warning } from '../../contract/warning.ts';
import { cellName } from '../../planning/factors.ts';
import type { StoredPair } from '../comparisons/pairs.ts';
import { capitalised } from '../comparisons/sentences.ts';
import type { Baseline, Side } from '../comparisons/side.ts';
import { UNNAMED_WORKLOAD } from './matching.ts';
import { otherMethodOf, otherWorkOf } from './mismatches.ts';

function mismatchesOf(pair: StoredPair): Warning[] {
  const { cell, reference } = pair;
  const isUnnamed = [cell.use, reference.use].includes(UNNAMED_WORKLOAD);
  const isPartlyKnown = ['tableSize', 'randType'].some(
    (name) => name in cell.options !== name in reference.options,
  );
  const unknown = {
    code: 'workload_unknown',
    message:
      'An imported log does not show its whole command line, so check that both sides did the same work.',
  };
  const method = otherMethodOf(pair).map(({ fact }) => fact);
  const otherMethod = {
    code: 'method_differs',
    message: `The baseline was measured another way, which can move the figures by itself: ${method.join('; ')}.`,
  };
  return [
    ...(isUnnamed || (cell.use === reference.use && isPartlyKnown) ? [unknown] : []),
    ...otherWorkOf(pair).map(({ code, fact }) => ({
      code,
      message: `${capitalised(fact)}, so they did not do the same work.`,
    })),
    ...(method.length ? [otherMethod] : []),
  ];
}

/** For a job that kept its baseline without the reasons. */
const USUAL_REASON =
  'a stored cell needs the same workload, connections and rate, and when chosen by labels, the same target and a job that succeeded';

export const whyNoBaseline = (baseline: Baseline | null, cell: CellHeading): string =>
  baseline?.whyMissing?.[cell.id] ?? USUAL_REASON;

export function baselineWarnings(cells: Side[], pairs: StoredPair[], baseline: Baseline): Warning[] {
  const warnings = unique(pairs.flatMap(mismatchesOf));
  const alone = cells.filter((cell) => !pairs.some((pair) => pair.cell === cell));
  for (const [first, ...others] of groupBy(alone, (cell) => whyNoBaseline(baseline, cell)).slice(0, 5)) {
    const more = others.length ? `, nor for ${plural(others.length, 'other cell')}` : '';
    warnings.push({
      code: 'no_baseline',
      message: `There is no baseline for ${cellName(first)}${more}: ${whyNoBaseline(baseline, first)}.`,
    });
  }
  const [newest, ...older] = baseline.leftOut ?? [];
  if (newest) {
    const others = older.length ? ` and ${plural(older.length, 'job')} before it` : '';
    warnings.push({
      code: 'baseline_jobs_left_out',
      message: `The baseline leaves out job ${newest}${others}, which failed a check, did other work, or did far worse than the earlier jobs. If that change is meant, run "dbswarm accept ${newest}".`,
    });
  }
  if (pairs.some(({ stored }) => stored.length === 1)) {
    warnings.push({
      code: 'single_baseline_job',
      message:
        'The baseline is one job, so how much jobs vary between themselves is unknown, and intervals may be too narrow. Choose the baseline by labels, or run both sides in one job.',
    });
  }
  return warnings;
}
