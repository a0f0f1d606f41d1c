// Counts each operation, and keeps a fair sample of its values within a fixed amount of memory.

import { LIMITS } from '../../contract/limits.ts';
import type { Query, Replayable } from './queries.ts';

export interface SampledOperation {
  database: string;
  queries: Query[];
  /** Undefined for a statement outside any transaction. */
  ending: 'commit' | 'rollback' | undefined;
  count: number;
  /** Of the log, with those that began and ended its transactions. */
  statements: number;
  /** How many of those ran under settings that are not replayed. */
  withoutSettings: number;
  /** Each is the JSON of all the values of one run, so that those which came together stay together. */
  samples: string[];
  room: number;
  bytes: number;
}

const MOST_SAMPLES = 10_000;
/** Binary values double when they are written in hex. */
const BUDGET_BYTES = 0.45 * LIMITS.fileBytes;
const SAMPLE_OVERHEAD_BYTES = 16;

const sizeOf = (sample: string): number => sample.length + SAMPLE_OVERHEAD_BYTES;

export class OperationSamples {
  private readonly byKey = new Map<string, SampledOperation>();
  private bytes = 0;
  /** Fixed, so that one log always gives one job. */
  private seed = 1;

  constructor(private readonly onDropped: (database: string, statements: number) => void) {}

  get all(): SampledOperation[] {
    return [...this.byKey.values()];
  }

  /** The statements are all of one database. */
  add(sent: Replayable[], ending: SampledOperation['ending'], statements: number, count = 1): void {
    const database = sent[0]?.database ?? '';
    const key = `${database} ${ending} ${sent.map(({ query }) => query.id).join()}`;
    const operation = this.byKey.get(key) ?? this.create(key, database, sent, ending);
    operation.count += count;
    operation.statements += statements;
    for (const { lacksSettings } of sent) if (lacksSettings) operation.withoutSettings++;
    // Every run is as likely to be kept as any other, so a hot key is as hot in the sample.
    const { samples, room } = operation;
    const place = samples.length < room ? samples.length : this.below(operation.count);
    if (place >= room) return;
    const sample = JSON.stringify(sent.flatMap(({ values }) => values));
    const replaced = samples[place];
    samples[place] = sample;
    this.grow(operation, sizeOf(sample) - (replaced === undefined ? 0 : sizeOf(replaced)));
    if (this.bytes > BUDGET_BYTES) this.makeRoom();
  }

  private create(
    key: string,
    database: string,
    sent: Replayable[],
    ending: SampledOperation['ending'],
  ): SampledOperation {
    const queries = sent.map(({ query }) => query);
    const operation = {
      database,
      queries,
      ending,
      count: 0,
      statements: 0,
      withoutSettings: 0,
      samples: [],
      room: MOST_SAMPLES,
      bytes: 0,
    };
    this.byKey.set(key, operation);
    const textBytes = [...new Set(queries)]
      .flatMap(({ parts }) => parts)
      .reduce((sum, part) => sum + part.length + 20, 0);
    this.grow(operation, 300 + key.length + textBytes);
    return operation;
  }

  private grow(operation: SampledOperation, bytes: number): void {
    operation.bytes += bytes;
    this.bytes += bytes;
  }

  private below(bound: number): number {
    this.seed = (this.seed * 48_271) % 0x7fff_ffff;
    return Math.floor((this.seed / 0x7fff_ffff) * bound);
  }

  /** Operations that no job could hold go first, and then half of the largest samples. */
  private makeRoom(): void {
    const isFull = (): boolean => this.bytes > 0.8 * BUDGET_BYTES;
    const rarestFirst = [...this.byKey].sort(([, a], [, b]) => a.count - b.count);
    const dropUntil = (most: number): void => {
      for (const [key, { bytes, database, statements }] of rarestFirst) {
        if (this.byKey.size <= most || !isFull()) return;
        if (!this.byKey.delete(key)) continue;
        this.bytes -= bytes;
        this.onDropped(database, statements);
      }
    };
    dropUntil(5 * LIMITS.operations);
    for (
      let large = this.all;
      isFull() && large.length;
      large = large.filter(({ samples }) => samples.length > 1)
    )
      for (const operation of large.sort((a, b) => b.bytes - a.bytes))
        if (isFull() && operation.bytes >= (large[0] as SampledOperation).bytes) this.halve(operation);
    dropUntil(1);
  }

  private halve(operation: SampledOperation): void {
    const { samples } = operation;
    if (samples.length > 1) operation.room = Math.ceil(samples.length / 2);
    while (samples.length > operation.room) {
      const place = this.below(samples.length);
      this.grow(operation, -sizeOf(samples[place] as string));
      samples[place] = samples.at(-1) as string;
      samples.pop();
    }
  }
}
