// What else differs between two sides, beside the thing that is being compared.
import { groupBy } from '../group-by.ts';
import { cellName, optionText } from '../results/cell-name.ts';
import type { SettingDifference } from '../results/comparison.ts';
import type { Warning } from '../results/result.ts';
import { plural } from '../text/format.ts';
import { differingOptions, UNNAMED_WORKLOAD } from './baseline.ts';
import type { Pair, StoredPair } from './pairs.ts';
import type { Side } from './side.ts';

const unique = <Item>(items: Item[]): Item[] =>
  groupBy(items, (item) => JSON.stringify(item)).map(([first]) => first);

function settingsOf({ server: { version, settings, tls } }: Side): Record<string, string> {
  return { ...(version && { version, tls: tls ? 'on' : 'off' }), ...settings };
}

/** A setting that only one side has, as between MySQL and MariaDB, is no difference of value. */
export function settingDifferences(pairs: Pair[]): SettingDifference[] {
  const all = pairs.flatMap(({ differsIn, cell, reference }) => {
    if (differsIn === 'option') return [];
    const theirs = settingsOf(reference);
    const other = differsIn === 'job' ? 'the baseline' : reference.target;
    return Object.entries(settingsOf(cell)).flatMap(([name, value]) => {
      const referenceValue = theirs[name] ?? value;
      return referenceValue === value
        ? []
        : [{ name, target: cell.target, value, reference: other, referenceValue }];
    });
  });
  return unique(all);
}

function codeFor(option: string): string {
  if (/^(tables|tableSize|orders|rows)$/.test(option)) return 'data_size_differs';
  return option.startsWith('rand') ? 'distribution_differs' : 'workload_differs';
}

function mismatchesOf({ cell, reference }: StoredPair): Warning[] {
  const differs = (code: string, name: string, ours: unknown, theirs: unknown): Warning => ({
    code,
    message: `${name} is ${optionText(ours ?? 'not given')} here and ${optionText(theirs ?? 'not given')} in the baseline, so they did not do the same work.`,
  });
  const isUnnamed = [cell.use, reference.use].includes(UNNAMED_WORKLOAD);
  const isPartlyKnown = ['tableSize', 'randType'].some(
    (name) => name in cell.options !== name in reference.options,
  );
  const unknown = {
    code: 'workload_unknown',
    message:
      'An imported log does not show its whole command line, so check that both sides did the same work.',
  };
  const load = (['connections', 'rate'] as const).filter((name) => cell[name] !== reference[name]);
  return [
    ...(isUnnamed || (cell.use === reference.use && isPartlyKnown) ? [unknown] : []),
    ...(isUnnamed || cell.use === reference.use
      ? []
      : [differs('workload_differs', 'The workload', cell.use, reference.use)]),
    ...load.map((name) => differs('workload_differs', name, cell[name], reference[name])),
    ...differingOptions(cell, reference).map((name) =>
      differs(codeFor(name), name, cell.options[name], reference.options[name]),
    ),
  ];
}

export function baselineWarnings(cells: Side[], pairs: StoredPair[]): Warning[] {
  const warnings = unique(pairs.flatMap(mismatchesOf));
  const alone = cells.filter((cell) => !pairs.some((pair) => pair.cell === cell));
  if (alone[0]) {
    const others = alone.length > 1 ? `, nor for ${plural(alone.length - 1, 'other cell')}` : '';
    warnings.push({
      code: 'no_baseline',
      message: `There is no baseline for ${cellName(alone[0])}${others}. A stored cell needs the same workload, connections and rate, and when chosen by labels, the same target and a job that succeeded.`,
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
