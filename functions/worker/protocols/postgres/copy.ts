// Sends a chunk's rows with COPY.

import { pipeline } from 'node:stream/promises';
import { from as copyFrom } from 'pg-copy-streams';
import { doubleQuoted } from '../../../../shared/base/sql/rename.ts';
import type { DatasetTable } from '../../../../shared/workloads/datasets.ts';
import { batchesOf, type Chunk, chunkListName } from '../../datasets/chunks.ts';
import type { Tables } from '../../datasets/tables.ts';
import type { Value } from '../../values/value.ts';
import type { Admin, Ask } from './admin.ts';
import { columnNames, spelt } from './catalog.ts';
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

/** Each batch is made while the server works on the one before. */
function* copyTexts(table: DatasetTable, chunk: Chunk): Iterable<string> {
  for (const batch of batchesOf(table, chunk, BATCH_ROWS, BATCH_CHARACTERS))
    yield copyText(batch, table.columns.length);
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
      const send: Ask = (done, fail) =>
        pipeline(copyTexts(table, chunk), admin.link.client.query(copyFrom(copy))).then(done, fail);
      if (added.length && columns.length) await admin.explained(doing, admin.roundTrip(send, SLOW.timeoutMs));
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
