import { excerpt, formatFigure } from '../text/format.ts';
import type { CellHeading } from './result.ts';

export const optionText = (value: unknown): string =>
  excerpt(typeof value === 'string' ? value : JSON.stringify(value), 40);

export function variantName({ workload, varied }: Pick<CellHeading, 'workload' | 'varied'>): string {
  return [workload, ...Object.entries(varied).map(([name, value]) => `${name}=${optionText(value)}`)].join(
    ' ',
  );
}

export const rateText = (rate: number): string =>
  `${formatFigure(rate).replace(/\.0+$|(?<=\.\d+)0+$/, '')}/s`;

export function cellName(cell: CellHeading): string {
  const rate = cell.rate === null ? '' : `, ${rateText(cell.rate)}`;
  const connections = cell.connections === null ? '' : `, ${cell.connections} conn`;
  return `${cell.target}, ${variantName(cell)}${connections}${rate}`;
}
