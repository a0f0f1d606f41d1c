// Comparisons, as table entries and as bars.
import type { Comparison } from '../../results/comparison.ts';
import type { CellResult } from '../../results/result.ts';
import { signedChange } from '../../verdicts/sentences.ts';
import { nameBy } from './naming.ts';
import type { Column } from './table.ts';

export const OUTCOME_WORDS: Record<Comparison['outcome'], string> = {
  better: 'better',
  worse: 'worse',
  no_clear_difference: 'unclear',
  untested: 'untested',
};

/** Such as "-54% (-56% to -52%) worse". */
export function changeText({ ratio, interval, outcome }: Comparison): string {
  const span = interval ? ` (${interval.map(signedChange).join(' to ')})` : '';
  return `${signedChange(ratio)}${span} ${OUTCOME_WORDS[outcome]}`;
}

export function referenceName({ differsIn, reference }: Comparison, cells: CellResult[]): string {
  const cell = cells.find(({ id }) => id === reference.cell);
  return differsIn === 'job' || !cell
    ? 'baseline'
    : nameBy(cell, [differsIn === 'target' ? 'target' : 'variant']);
}

/** A column for each kind of reference and each metric. `headlines` are those of `cells`. */
export function changeColumns(cells: CellResult[], headlines: Comparison[]): Column<CellResult>[] {
  const kindOf = ({ differsIn, metric }: Comparison): string => `${differsIn} ${metric}`;
  return [...new Set(headlines.map(kindOf))].map((kind) => {
    const alike = headlines.filter((headline) => kindOf(headline) === kind);
    const [name, ...others] = new Set(alike.map((headline) => referenceName(headline, cells)));
    const metric = alike[0]?.metric === 'tps' && cells[0]?.use === 'http' ? 'req/s' : alike[0]?.metric;
    const text = (headline: Comparison): string =>
      changeText(headline) + (others.length ? ` vs ${referenceName(headline, cells)}` : '');
    const isReference = (id: string): boolean =>
      alike.some(({ differsIn, reference }) => differsIn !== 'job' && reference.cell === id);
    return {
      head: others.length ? `${metric} change` : `${metric} vs ${name}`,
      isText: true,
      of: ({ id }) =>
        alike
          .filter(({ cell }) => cell === id)
          .map(text)
          .join('; ') || (isReference(id) ? 'reference' : null),
    };
  });
}
