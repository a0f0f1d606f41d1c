import type { TrialRecord } from '../results/cell-result.ts';
import type { CellResult, Page, SeriesPoint } from '../results/result.ts';
import type { Baseline, StoredSide } from '../verdicts/side.ts';
import { allLong, putLong } from './long-documents.ts';
import { padded, type Table, unpack } from './table.ts';

const POINTS_PER_ITEM = 120;
const ITEMS_PER_PAGE = 40;

const trialPrefix = (cell: string, repeat: number): string => `${cell}#${padded(repeat)}#`;

export class ResultStore {
  constructor(private readonly table: Table) {}

  async putTrial(jobId: string, cell: string, trial: TrialRecord): Promise<void> {
    await putLong(this.table, { pk: `trials#${jobId}`, sk: trialPrefix(cell, trial.repeat) }, trial);
  }

  trials(jobId: string, cell: string): Promise<TrialRecord[]> {
    return allLong(this.table, `trials#${jobId}`, `${cell}#`);
  }

  async putCell(jobId: string, cell: CellResult): Promise<void> {
    await this.table.putDocument({ pk: `cells#${jobId}`, sk: cell.id }, cell);
  }

  /** In the order of `job.cells`. */
  async cells(job: { id: string; cells: string[] }): Promise<CellResult[]> {
    const items = new Map((await this.table.all(`cells#${job.id}`)).map((item) => [item.sk, item]));
    return job.cells.flatMap((id) => items.get(id) ?? []).map(unpack<CellResult>);
  }

  async putBaseline(jobId: string, baseline: Baseline): Promise<void> {
    for (const [cell, sides] of Object.entries(baseline))
      await this.table.putDocument({ pk: `baseline#${jobId}`, sk: cell }, sides);
  }

  async baseline(jobId: string): Promise<Baseline> {
    const items = await this.table.all(`baseline#${jobId}`);
    return Object.fromEntries(items.map((item) => [item.sk, unpack<StoredSide[]>(item)]));
  }

  /** Takes all of a trial's points so far, and writes the items that hold those from `from` on. */
  async putSeries(jobId: string, points: SeriesPoint[], from = 0): Promise<void> {
    for (let item = Math.floor(from / POINTS_PER_ITEM); item * POINTS_PER_ITEM < points.length; item++) {
      const part = points.slice(item * POINTS_PER_ITEM, (item + 1) * POINTS_PER_ITEM);
      const { cell, repeat } = part[0] as SeriesPoint;
      await this.table.putDocument(
        { pk: `series#${jobId}`, sk: trialPrefix(cell, repeat) + padded(item) },
        part,
      );
    }
  }

  /** By cell, then repeat, then time. */
  async series(
    jobId: string,
    where: { cell?: string; repeat?: number; cursor?: string },
  ): Promise<Page<SeriesPoint>> {
    const { cell, repeat, cursor: after } = where;
    const prefix = cell && (repeat === undefined ? `${cell}#` : trialPrefix(cell, repeat));
    if (prefix && after && !after.startsWith(prefix)) return { items: [], nextCursor: null };
    const { items, last } = await this.table.page(`series#${jobId}`, {
      prefix,
      after,
      limit: ITEMS_PER_PAGE,
    });
    const points = items.flatMap(unpack<SeriesPoint[]>);
    return {
      items: points.filter((point) => (repeat ?? point.repeat) === point.repeat),
      nextCursor: last ?? null,
    };
  }

  async wholeSeries(jobId: string, trial?: { cell: string; repeat: number }): Promise<SeriesPoint[]> {
    const prefix = trial && trialPrefix(trial.cell, trial.repeat);
    return (await this.table.all(`series#${jobId}`, { prefix })).flatMap(unpack<SeriesPoint[]>);
  }

  deleteSeries(jobId: string, cell: string, repeat: number): Promise<void> {
    return this.table.deleteAll(`series#${jobId}`, trialPrefix(cell, repeat));
  }

  async deleteJob(jobId: string): Promise<void> {
    await Promise.all(
      ['trials', 'cells', 'series', 'baseline'].map((kind) => this.table.deleteAll(`${kind}#${jobId}`)),
    );
  }
}
