import { toMs } from '../../../shared/input/quantities.ts';
import type { SeriesPoint } from '../../../shared/results/result.ts';
import { SeriesMerger } from '../../../shared/stats/series.ts';
import type { TaskContext } from './task-context.ts';

/** Merges the slices' intervals as they come, so that a client reads one item however large the fleet. */
export class LiveSeries {
  private readonly intervalMs: number;
  private readonly merger: SeriesMerger;
  private readonly slices: { index: number; chunksRead: number; closedBelow: number }[];
  private readonly points: SeriesPoint[] = [];

  constructor(
    private readonly context: TaskContext<'trial'>,
    private readonly windowStartMs: number,
  ) {
    const { plan, step } = context;
    this.intervalMs = toMs(plan.spec.reportInterval);
    this.merger = new SeriesMerger({ cell: step.cell, repeat: step.repeat, intervalMs: this.intervalMs });
    this.slices = Array.from({ length: step.tasks - 1 }, (_, at) => ({
      index: at + 1,
      chunksRead: 0,
      closedBelow: 0,
    }));
  }

  async update(): Promise<void> {
    const { store, task, signal } = this.context;
    await Promise.all(
      this.slices.map(async (slice) => {
        for (const chunk of await store.tasks.chunks({ ...task, index: slice.index }, slice.chunksRead)) {
          this.merger.add(chunk.intervals);
          slice.chunksRead++;
          slice.closedBelow = chunk.closedBelow;
        }
      }),
    );
    // Only intervals that every slice has closed: part of a fleet would look like a dip.
    const closedMs = Math.min(...this.slices.map(({ closedBelow }) => closedBelow)) * this.intervalMs;
    // When all have ended, the aggregator knows where the window did.
    if (closedMs > Number.MAX_SAFE_INTEGER) return;
    const from = this.points.length;
    this.points.push(...this.merger.take(closedMs));
    const latest = this.points.at(-1);
    if (!latest || this.points.length === from || signal.aborted) return;
    await store.results.putSeries(task.jobId, this.points, from);
    const { windowStartMs } = this;
    await store.signals.setLive(task.jobId, {
      step: task.step,
      windowStartMs,
      tps: latest.tps,
      p95Ms: latest.latencyMs.p95,
    });
  }
}
