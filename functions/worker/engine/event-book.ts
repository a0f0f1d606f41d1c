import type { Client } from './client.ts';
import type { Fault } from './driver.ts';
import * as Sample from './samples.ts';

/** Writes what became of a connection's events as rows of samples. */
export class EventBook {
  constructor(private readonly samples: Sample.SampleBuffer) {}

  ended(client: Client, atMs: number, fault: Fault | undefined): void {
    this.add(
      !fault ? Sample.SUCCESS : fault.isTimeout ? Sample.TIMEOUT : Sample.FAILURE,
      client,
      atMs,
      fault,
    );
    if (!fault) client.events += client.scope.batch;
    client.busyMs += atMs - Math.max(client.sentMs, 0);
  }

  retried(client: Client, atMs: number, fault: Fault): void {
    this.add(Sample.RETRY, client, atMs, fault);
  }

  unfinished({ operation, dueMs, sentMs, scope }: Client, cutOffMs: number): void {
    if (cutOffMs <= 0) return;
    const row = this.samples.add(Sample.UNFINISHED, cutOffMs, operation.index, cutOffMs - dueMs, scope.batch);
    this.samples.rows[row + Sample.SERVICE] = cutOffMs - sentMs;
  }

  /** Ends the connection's outage, and counts the part that lay between the two times. */
  outage(client: Client, fromMs: number, untilMs: number): void {
    const lengthMs = client.outage.end(fromMs, untilMs);
    if (lengthMs > 0) this.samples.add(Sample.OUTAGE, untilMs, 0, lengthMs, 1);
  }

  private add(kind: number, client: Client, atMs: number, fault: Fault | undefined): void {
    const { samples } = this;
    const { rows } = samples;
    const { meters } = client;
    const row = samples.add(kind, atMs, client.operation.index, atMs - client.dueMs, client.scope.batch);
    rows[row + Sample.SERVICE] = atMs - client.sentMs;
    rows[row + Sample.LATENESS] = client.latenessMs;
    if (fault) rows[row + Sample.FAULT] = samples.faultIndex(fault);
    for (let meter = 0; meter < meters.length; meter++)
      rows[row + Sample.METERS + meter] = meters[meter] as number;
  }
}
