import { groupBy } from '../base/group-by.ts';
import { formatFigure } from '../base/text/format.ts';
import { textTable, wrap } from '../base/text/text-table.ts';
import type { History } from '../contract/history.ts';
import { commitOf } from './model/naming.ts';

/** A table for each load, with its main figure. The JSON has the others. */
export function historyReport({ jobs, series }: History): string {
  const tables = groupBy(series, ({ load }) => load).map((all) => {
    const { load, metric, unit } = all.find(({ headline }) => headline) ?? all[0];
    const lines = all.filter((line) => line.metric === metric);
    const rows = jobs.flatMap((job) => {
      const values = lines.map(({ points }) => points.find((point) => point.job === job.id)?.value);
      const when = job.createdAt.slice(0, 16).replace('T', ' ');
      return values.some((value) => value !== undefined)
        ? [[job.id, when, commitOf(job) ?? '-', ...values.map(formatFigure)]]
        : [];
    });
    return `${wrap(`${load}: ${unit}`)}\n${textTable(['job', 'created (UTC)', 'commit', ...lines.map(({ target }) => target)], rows, 3)}`;
  });
  return (
    tables.join('\n\n') || 'No job of that name has succeeded with figures. "dbswarm list" shows the names.'
  );
}
