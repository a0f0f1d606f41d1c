// A job's differences: those that its diff found, and the errors that only one side had in the trials.

import { listed } from '../base/text/format.ts';
import {
  DIFFERENCE_KINDS,
  type DiffCoverage,
  type Difference,
  type DiffRecord,
} from '../contract/differences.ts';
import type { OperationComparison } from '../contract/findings.ts';
import type { JobSpec } from '../contract/job.ts';
import type { CellResult } from '../contract/result.ts';
import type { Warning } from '../contract/warning.ts';
import type { LeftOut } from '../planning/diff-pairs.ts';
import { measureCoverage } from './coverage.ts';
import { trialErrors, writesWithoutEffect } from './trial-errors.ts';

export const foundIn = (diff: DiffRecord, cells: CellResult[]): DiffRecord['found'] => [
  ...diff.found,
  ...trialErrors(diff, cells),
  ...writesWithoutEffect(diff, cells),
];

/** Errors come first, then results, then plans from the one that adds the most time. */
export function differencesOf(
  diffs: DiffRecord[],
  cells: CellResult[],
  compared: OperationComparison[],
): Difference[] {
  const ranked = diffs.flatMap((diff) => {
    const { cell, reference } = diff;
    const medians = compared.filter(
      (one) =>
        one.metric === 'p50' &&
        one.cell === cell &&
        one.reference.cell === reference &&
        one.differsIn !== 'job',
    );
    const byOperation = new Map(medians.map((one) => [one.operation, one]));
    return foundIn(diff, cells).map(({ kind, operation, sql, message, plans }) => {
      const { ratio = null, addedTime = 0 } = byOperation.get(operation) ?? {};
      return {
        difference: { kind, operation, sql, cell, reference, message, plans, ratio },
        addedTime: addedTime ?? 0,
      };
    });
  });
  const urgencyOf = ({ difference }: (typeof ranked)[number]): number =>
    DIFFERENCE_KINDS.indexOf(difference.kind);
  return ranked
    .sort((a, b) => urgencyOf(a) - urgencyOf(b) || b.addedTime - a.addedTime)
    .map(({ difference }) => difference);
}

export function pairCoverage(diff: DiffRecord, cells: CellResult[]): DiffCoverage {
  const { cell, reference, names, plans, results, unrepeatable, unchecked, leftOut } = diff;
  return {
    cell,
    reference,
    names,
    plans,
    results,
    unrepeatable,
    unchecked,
    leftOut,
    coverage: measureCoverage(diff, cells),
  };
}

/** `hidden` are the operations that write though they look like reads. */
export function hiddenWriteWarnings(spec: JobSpec | undefined, hidden: LeftOut = {}): Warning[] {
  const names = (spec?.workloads ?? []).flatMap((entry, index) =>
    entry.with.readOnly ? (hidden[index] ?? []) : [],
  );
  const message = `Left out, as calling a routine that may write: ${listed(names, 5)}. To replay such statements on a copy, give --writes.`;
  return names.length ? [{ code: 'needs_writes', message }] : [];
}

export function diffWarnings(diffs: DiffRecord[]): Warning[] {
  return diffs.flatMap(({ names, refusedByBoth: [first, ...others] }) => {
    if (!first) return [];
    const more = others.length
      ? ` They also refuse ${listed(
          others.map(({ operation }) => operation),
          10,
        )}.`
      : '';
    const message = `Both ${names.reference} and ${names.cell} refuse operation ${first.operation}, so it is left out: ${first.message}.${more}`;
    return { code: 'refused_by_both', message };
  });
}
