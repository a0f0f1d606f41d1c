// What sentences call a cell. They say only as much as tells it from the job's other cells.

import { plural } from '../../base/text/format.ts';
import type { CellHeading } from '../../contract/result.ts';
import { optionsName, rateText, variantName } from '../../planning/option-labels.ts';
import type { Pair } from './pairs.ts';

type Facet = 'target' | 'variant' | 'connections' | 'rate';

const FACETS: Record<Facet, (cell: CellHeading) => string> = {
  target: ({ target }) => target,
  variant: variantName,
  connections: ({ connections }) => (connections === null ? '' : plural(connections, 'connection')),
  rate: ({ rate }) => (rate === null ? '' : rateText(rate)),
};

export interface PairNames {
  /** Such as "oltp_read_only, 16 connections: ", or nothing. */
  setting: string;
  subject: string;
  reference: string;
}

export class Namer {
  private readonly telling: Facet[];

  constructor(cells: CellHeading[]) {
    const facets = Object.keys(FACETS) as Facet[];
    this.telling = facets.filter((facet) => new Set(cells.map(FACETS[facet])).size > 1);
  }

  /** What a sentence opens with, leaving out the facets that it names itself. */
  setting(cell: CellHeading, named: Facet[]): string {
    const parts = this.telling.filter((facet) => !named.includes(facet)).map((facet) => FACETS[facet](cell));
    const text = parts.filter(Boolean).join(', ');
    return text && `${text}: `;
  }

  pair(pair: Pair): PairNames {
    const { cell, reference } = pair;
    if (pair.differsIn !== 'option') {
      const setting = this.setting(cell, ['target']);
      return { setting, subject: cell.target, reference: referenceName(pair) };
    }
    const changed = Object.keys(cell.varied).filter(
      (name) => JSON.stringify(cell.varied[name]) !== JSON.stringify(reference.varied[name]),
    );
    const labelsOf = ({ optionLabels }: CellHeading, isChanged: boolean) =>
      Object.fromEntries(
        Object.entries(optionLabels).filter(([name]) => changed.includes(name) === isChanged),
      );
    const choice = (side: CellHeading): string => optionsName(labelsOf(side, true));
    return {
      setting: this.setting({ ...cell, optionLabels: labelsOf(cell, false) }, []),
      subject: choice(cell),
      reference: choice(reference),
    };
  }
}

function referenceName(pair: Pair): string {
  if (pair.differsIn !== 'job') return pair.reference.target;
  const jobs = pair.stored.length > 1 ? `the ${pair.stored.length} baseline jobs` : 'the baseline job';
  return pair.reference.target === pair.cell.target ? jobs : `${pair.reference.target} in ${jobs}`;
}
