// What tables, legends and axes call things.

import { plural } from '../../base/text/format.ts';
import type { CellHeading, CellResult } from '../../contract/result.ts';
import { optionsName, rateText } from '../../planning/option-labels.ts';

const FACETS = {
  target: ({ target }) => target,
  variant: ({ optionLabels }) => optionsName(optionLabels),
  connections: ({ connections }) => (connections === null ? '' : plural(connections, 'connection')),
  rate: ({ rate }) => (rate === null ? '' : rateText(rate)),
} satisfies Record<string, (cell: CellHeading) => string>;
export type Facet = keyof typeof FACETS;

export const nameBy = (cell: CellHeading, facets: Facet[]): string =>
  facets
    .map((facet) => FACETS[facet](cell))
    .filter(Boolean)
    .join(', ');

/** Unlike a name, it means the same in every job. */
export const keyBy = (cell: CellHeading, facets: Facet[]): string =>
  JSON.stringify(facets.map((facet) => (facet === 'variant' ? cell.options : cell[facet])));

/** Those of `facets` in which the cells differ. */
export const differing = (cells: CellHeading[], facets: Facet[]): Facet[] =>
  facets.filter((facet) => new Set(cells.map((cell) => keyBy(cell, [facet]))).size > 1);

/** How a target is drawn. Its place among the job's targets picks its colour, in every chart. */
export interface Pen {
  name: string;
  target: number;
  /** Tells apart the lines of one target. */
  dash: number;
}

export const throughputUnit = ({ use }: Pick<CellHeading, 'use'>): string =>
  use === 'http' ? 'requests/s' : 'transactions/s';

export const throughputHead = ({ use }: Pick<CellHeading, 'use'>): string =>
  use === 'http' ? 'req/s' : 'tps';

/** An imported log may give no p99. */
export const tailMetricOf = (parts: Pick<CellResult, 'latencyMs'>[]) =>
  (['p99', 'p95', 'mean'] as const).find((name) => parts.some(({ latencyMs }) => latencyMs[name] !== null));
