import { Latency } from '../../../shared/stats/latency.ts';
import type { Counts, IntervalTally, SliceChunk, SliceTotals } from '../../../shared/stats/tally.ts';
import { zeroCounts } from '../../../shared/stats/tally.ts';
import { BlockBook } from './block-book.ts';
import * as Meter from './driver.ts';
import * as Sample from './samples.ts';

interface OpenTally {
  counts: Counts;
  errorsByCode: Record<string, number>;
  retriesByCode: Record<string, number>;
  statuses: Record<string, number>;
  oldestUnfinishedUs: number;
  latency: Latency;
  /** Only under a rate. */
  service: Latency | undefined;
}

interface OpenInterval {
  counts: Counts;
  latency: Latency;
}

const toUs = (ms: number | undefined): number => Math.max(0, Math.round((ms as number) * 1000));

function count(counts: Counts, rows: Float64Array, row: number): void {
  const kind = rows[row + Sample.KIND];
  const times = rows[row + Sample.COUNT] as number;
  if (kind === Sample.SUCCESS) counts.events += times;
  else if (kind === Sample.FAILURE || kind === Sample.TIMEOUT) counts.errors += times;
  else if (kind === Sample.RETRY) counts.retries += times;
  else if (kind === Sample.UNFINISHED) counts.unfinished += times;
  else if (kind === Sample.UNSENT) counts.unsent += times;
  else if (kind === Sample.RECONNECT) counts.reconnects += times;
  const meters = row + Sample.METERS;
  const emptyReads = rows[meters + Meter.EMPTY_READ] as number;
  counts.reads += (rows[meters + Meter.READ] as number) + emptyReads;
  counts.writes += rows[meters + Meter.WRITE] as number;
  counts.others += rows[meters + Meter.OTHER] as number;
  counts.emptyReads += emptyReads;
  counts.emptyWrites += rows[meters + Meter.EMPTY_WRITE] as number;
  counts.bytesRead += rows[meters + Meter.BYTES_READ] as number;
  counts.bytesWritten += rows[meters + Meter.BYTES_WRITTEN] as number;
  counts.rowsRead += rows[meters + Meter.ROWS_READ] as number;
  counts.rowsChanged += rows[meters + Meter.ROWS_CHANGED] as number;
}

/** Turns the timed loop's samples into one slice's counters and histograms. */
export class Recorder {
  private readonly operations: OpenTally[];
  private readonly intervals = new Map<number, OpenInterval>();
  /** By operation. */
  private readonly blocks: BlockBook[];
  private readonly lateness = new Latency();
  private readonly faults: Sample.SampleBatch['faults'] = [];
  private longestOutageMs = 0;
  private throughMs = 0;
  private closedBelow = 0;

  /** `blocks` is given where the trial is paired. */
  constructor(
    private readonly shape: {
      operations: number;
      intervalMs: number;
      hasRate: boolean;
      blocks?: { count: number; lengthMs: number } | undefined;
    },
  ) {
    this.blocks = Array.from({ length: shape.operations }, () => new BlockBook());
    this.operations = Array.from({ length: shape.operations }, () => ({
      counts: zeroCounts(),
      errorsByCode: {},
      retriesByCode: {},
      statuses: {},
      oldestUnfinishedUs: 0,
      latency: new Latency(),
      service: shape.hasRate ? new Latency() : undefined,
    }));
  }

  add({ rows, faults, throughMs }: Sample.SampleBatch): void {
    this.faults.push(...faults);
    for (let row = 0; row < rows.length; row += Sample.ROW_LENGTH) this.addRow(rows, row);
    this.throughMs = throughMs;
  }

  /** The intervals that have closed since the last call, if any. */
  takeChunk(): SliceChunk | undefined {
    // One short of the edge, because rows at the very end of a window belong to the interval before it.
    const closedBelow = Math.ceil(this.throughMs / this.shape.intervalMs) - 1;
    if (closedBelow <= this.closedBelow || closedBelow === Infinity) return undefined;
    this.closedBelow = closedBelow;
    return { intervals: this.takeIntervals(closedBelow), closedBelow };
  }

  takeIntervals(below = Infinity): IntervalTally[] {
    const intervals: IntervalTally[] = [];
    for (const [index, { counts, latency }] of this.intervals) {
      if (index >= below) continue;
      intervals.push({ index, counts, latency: latency.pack() });
      this.intervals.delete(index);
    }
    return intervals;
  }

  totals(): Pick<SliceTotals, 'operations' | 'messages' | 'lateness' | 'longestOutageMs' | 'blocks'> {
    return {
      blocks: this.shape.blocks && this.blocks.map((own) => own.tallies()),
      operations: this.operations.map((open) => ({
        ...open,
        latency: open.latency.pack(),
        service: open.service?.pack() ?? null,
      })),
      messages: Object.fromEntries(this.faults.map(({ code, message }) => [code, message])),
      lateness: this.lateness.pack(),
      longestOutageMs: this.longestOutageMs,
    };
  }

  private intervalAt(atMs: number): OpenInterval {
    const index = Math.max(0, Math.ceil(atMs / this.shape.intervalMs) - 1);
    let interval = this.intervals.get(index);
    if (!interval) {
      interval = { counts: zeroCounts(), latency: new Latency(2) };
      this.intervals.set(index, interval);
    }
    return interval;
  }

  private addRow(rows: Float64Array, row: number): void {
    const { hasRate, blocks } = this.shape;
    const kind = rows[row + Sample.KIND];
    const times = rows[row + Sample.COUNT] as number;
    const latencyUs = toUs(rows[row + Sample.LATENCY]);
    const operation = this.operations[rows[row + Sample.OPERATION] as number] as OpenTally;
    const interval = this.intervalAt(rows[row + Sample.AT] as number);
    count(operation.counts, rows, row);
    count(interval.counts, rows, row);

    const status = rows[row + Sample.METERS + Meter.HTTP_STATUS] as number;
    if (status) operation.statuses[status] = (operation.statuses[status] ?? 0) + 1;

    // What was given up, or never ended under a rate, enters at the age it had reached, or a freeze would hide.
    const isOverdue =
      kind === Sample.TIMEOUT || (hasRate && (kind === Sample.UNFINISHED || kind === Sample.UNSENT));
    if (kind === Sample.SUCCESS || isOverdue) {
      operation.latency.record(latencyUs, times);
      interval.latency.record(latencyUs, times);
      if (blocks) {
        const block = Math.min(
          Math.floor((rows[row + Sample.AT] as number) / blocks.lengthMs),
          blocks.count - 1,
        );
        this.blocks[rows[row + Sample.OPERATION] as number]?.record(
          block,
          latencyUs,
          times,
          kind === Sample.SUCCESS,
        );
      }
    }
    if (kind === Sample.SUCCESS) {
      if (!hasRate) return;
      operation.service?.record(toUs(rows[row + Sample.SERVICE]));
      this.lateness.record(toUs(rows[row + Sample.LATENESS]));
    } else if (kind === Sample.UNFINISHED) {
      operation.oldestUnfinishedUs = Math.max(operation.oldestUnfinishedUs, toUs(rows[row + Sample.SERVICE]));
    } else if (kind === Sample.FAILURE || kind === Sample.TIMEOUT || kind === Sample.RETRY) {
      const byCode = kind === Sample.RETRY ? operation.retriesByCode : operation.errorsByCode;
      const code = this.faults[rows[row + Sample.FAULT] as number]?.code ?? 'unknown';
      byCode[code] = (byCode[code] ?? 0) + times;
    } else if (kind === Sample.OUTAGE) {
      this.longestOutageMs = Math.max(this.longestOutageMs, latencyUs / 1000);
    }
  }
}
