// Sends a chunk's rows with COPY.

import { doubleQuoted } from '../../../../shared/base/sql/rename.ts';
import type { DatasetTable } from '../../../../shared/workloads/datasets.ts';
import { batchesOf, type Chunk, chunkListName } from '../../datasets/chunks.ts';
import type { Tables } from '../../datasets/tables.ts';
import type { Value } from '../../values/value.ts';
import type { Admin } from './admin.ts';
import { columnNames, spelt } from './catalog.ts';
import { streamOf } from './connect.ts';
import { textOf } from './literals.ts';

const SLOW = { timeoutMs: 300_000 };
const [BATCH_ROWS, BATCH_CHARACTERS] = [1000, 256 * 1024];
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

function fieldOf(value: Value): string {
  if (value === null) return '\\N';
  return typeof value === 'number'
    ? String(value)
    : textOf(value).replace(/[\\\t\n\r]/g, (char) => ESCAPES[char] as string);
}

/** `values` are those of several rows, end to end. */
export function copyText(values: Value[], width: number): string {
  let text = '';
  for (let at = 0; at < values.length; at++)
    text += fieldOf(values[at] ?? null) + ((at + 1) % width ? '\t' : '\n');
  return text;
}

interface CopyWire {
  sendCopyFromChunk(bytes: Buffer): void;
  endCopyFrom(): void;
}

async function copyIn(admin: Admin, sql: string, table: DatasetTable, chunk: Chunk): Promise<void> {
  const [wire, stream] = [admin.link.client.connection as unknown as CopyWire, streamOf(admin.link)];
  let [onCopy, isOver] = [(): void => {}, false];
  const begun = new Promise<void>((resolve) => (onCopy = resolve));
  const ended = admin
    .explained(`load table ${table.name}`, admin.exchange({ send: (own) => own.query(sql), onCopy, ...SLOW }))
    .finally(() => (isOver = true));
  await Promise.race([begun, ended]);
  // Each batch is made while the server works on the one before.
  for (const batch of batchesOf(table, chunk, BATCH_ROWS, BATCH_CHARACTERS)) {
    if (isOver) break;
    wire.sendCopyFromChunk(Buffer.from(copyText(batch, table.columns.length)));
    if (stream.writableNeedDrain)
      await Promise.race([new Promise((resolve) => stream.once('drain', resolve)), ended]);
  }
  if (!isOver) wire.endCopyFrom();
  await ended;
}

export async function loaderFor(admin: Admin, table: DatasetTable): ReturnType<Tables['loader']> {
  const known = await columnNames(admin, table.name);
  const columns = table.columns.map((name) => doubleQuoted(spelt(name, known)));
  const copy = `COPY ${doubleQuoted(table.name)} (${columns.join(', ')}) FROM STDIN`;
  const doing = `load table ${table.name}`;
  return {
    async load(chunk) {
      // The entry goes first. If a worker that was given up on still holds this chunk, this waits for it.
      const entry = `INSERT INTO ${chunkListName(table)} VALUES (${chunk.number}) ON CONFLICT DO NOTHING RETURNING chunk`;
      const added = await admin.query(doing, ['BEGIN', entry]);
      if (added.length && columns.length) await copyIn(admin, copy, table, chunk);
      else if (added.length)
        await admin.query(
          doing,
          `INSERT INTO ${doubleQuoted(table.name)} SELECT FROM generate_series(1, ${chunk.rows})`,
          SLOW,
        );
      await admin.query(doing, 'COMMIT', SLOW);
    },
    close() {},
  };
}
