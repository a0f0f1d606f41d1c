import { expect } from 'vitest';
import { captureOf } from '../../shared/imports/traffic/captured-job.ts';
import { readLog } from '../../shared/imports/traffic/read-log.ts';
import { Traffic } from '../../shared/imports/traffic/traffic.ts';
import { sum } from '../../shared/stats/estimate.ts';

/** Captures a log that comes in pieces, and checks that every statement is accounted for. */
export async function capture(
  log: string | Buffer | AsyncIterable<Buffer>,
  { writes = false, piece = 65_536 } = {},
) {
  async function* pieces(bytes: Buffer) {
    for (let from = 0; from < bytes.length; from += piece) yield bytes.subarray(from, from + piece);
  }
  const traffic = new Traffic(writes);
  await readLog(typeof log === 'string' || Buffer.isBuffer(log) ? pieces(Buffer.from(log)) : log, traffic);
  const { summary, job, files } = captureOf(traffic, 'job', 'v');
  expect(summary.used + sum(Object.values(summary.skipped))).toBe(summary.statements);
  return { ...summary, job, files, all: JSON.stringify([summary, job, files]) };
}
