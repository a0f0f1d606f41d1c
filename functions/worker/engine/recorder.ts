import { Latency } from '../../../shared/stats/latency.ts';
import {
  type Counts,
  type IntervalTally,
  type SliceChunk,
  type SliceTotals,
  zeroCounts,
} from '../../../shared/stats/tally.ts';
import * as Sample from './samples.ts';

interface OpenTally {
  counts: Counts;
  errorsByCode: Record<string, number>;
  retriesByCode: Record<string, number>;
  oldestUnfinishedUs: number;
  latency: Latency;
  service: Latency;
}

interface OpenInterval {
  counts: Counts;
  latency: Latency;
}

const toUs = (ms: number | undefined): number => Math.max(0, Math.round((ms as number) * 1000));

function count(counts: Counts, rows: Float64Array, row: number): void {
  const kind = rows[row + Sample.KIND];
  if (kind === Sample.SUCCESS) counts.events++;
  else if (kind === Sample.FAILURE) counts.errors++;
  else if (kind === Sample.RETRY) counts.retries++;
  else if (kind === Sample.UNFINISHED) counts.unfinished++;
  else if (kind === Sample.UNSENT) counts.unsent += rows[row + Sample.DETAIL] as number;
  else if (kind === Sample.RECONNECT) counts.reconnects++;
  counts.reads += rows[row + Sample.REPLIES] as number;
  counts.writes += rows[row + Sample.REPLIES + 1] as number;
  counts.others += rows[row + Sample.REPLIES + 2] as number;
}

/** Turns the timed loop's samples into one slice's counters and histograms. */
export class Recorder {
  private readonly operations: OpenTally[];
  private readonly intervals = new Map<number, OpenInterval>();
  private readonly lateness = new Latency();
  private readonly faults: Sample.SampleBatch['faults'] = [];
  private longestOutageMs = 0;
  private throughMs = 0;
  private closedBelow = 0;

  constructor(private readonly shape: { operations: number; intervalMs: number; hasRate: boolean }) {
    this.operations = Array.from({ length: shape.operations }, () => ({
      counts: zeroCounts(),
      errorsByCode: {},
      retriesByCode: {},
      oldestUnfinishedUs: 0,
      latency: new Latency(),
      service: new Latency(),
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
    const closedBelow = Math.min(
      Math.ceil(this.throughMs / this.shape.intervalMs) - 1,
      Number.MAX_SAFE_INTEGER,
    );
    const intervals: IntervalTally[] = [];
    for (const [index, { counts, latency }] of this.intervals) {
      if (index >= closedBelow) continue;
      intervals.push({ index, counts, latency: latency.pack() });
      this.intervals.delete(index);
    }
    if (closedBelow <= this.closedBelow) return undefined;
    this.closedBelow = closedBelow;
    return { intervals, closedBelow };
  }

  totals(): Pick<SliceTotals, 'operations' | 'messages' | 'lateness' | 'longestOutageMs'> {
    return {
      operations: this.operations.map((open) => ({
        ...open,
        latency: open.latency.pack(),
        service: open.service.pack(),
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
    const { hasRate } = this.shape;
    const kind = rows[row + Sample.KIND];
    const detail = rows[row + Sample.DETAIL] as number;
    const latencyUs = toUs(rows[row + Sample.LATENCY]);
    const operation = this.operations[rows[row + Sample.OPERATION] as number] as OpenTally;
    const interval = this.intervalAt(rows[row + Sample.AT] as number);
    count(operation.counts, rows, row);
    count(interval.counts, rows, row);

    // Under a rate, what never ended enters at the age it had reached, or a freeze at the end would hide.
    if (kind === Sample.SUCCESS || (hasRate && (kind === Sample.UNFINISHED || kind === Sample.UNSENT))) {
      const times = kind === Sample.UNSENT ? detail : 1;
      operation.latency.record(latencyUs, times);
      interval.latency.record(latencyUs, times);
    }
    if (kind === Sample.SUCCESS) {
      if (!hasRate) return;
      operation.service.record(toUs(rows[row + Sample.SERVICE]));
      this.lateness.record(toUs(rows[row + Sample.LATENESS]));
    } else if (kind === Sample.UNFINISHED) {
      operation.oldestUnfinishedUs = Math.max(operation.oldestUnfinishedUs, toUs(rows[row + Sample.SERVICE]));
    } else if (kind === Sample.FAILURE || kind === Sample.RETRY) {
      const byCode = kind === Sample.RETRY ? operation.retriesByCode : operation.errorsByCode;
      const code = this.faults[detail]?.code ?? 'unknown';
      byCode[code] = (byCode[code] ?? 0) + 1;
    } else if (kind === Sample.RECONNECT || kind === Sample.OUTAGE) {
      this.longestOutageMs = Math.max(this.longestOutageMs, latencyUs / 1000);
    }
  }
}
