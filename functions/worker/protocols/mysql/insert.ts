// Sends a chunk's rows in batches.

import { quoteName } from '../../../../shared/base/sql/rename.ts';
import type { DatasetTable } from '../../../../shared/workloads/datasets.ts';
import { batchesOf, chunkListName } from '../../datasets/chunks.ts';
import type { Tables } from '../../datasets/tables.ts';
import type { Value } from '../../values/value.ts';
import type { Admin } from './admin.ts';
import { literal } from './literals.ts';
import { RequestWriter } from './request-writer.ts';

const SLOW = { timeoutMs: 300_000 };
const STATEMENT_CHARACTERS = 512 * 1024;
const BATCH_ROWS = 1000;
const MAX_PARAMETERS = 65_535;
/** A smaller table is loaded in a moment anyway. */
const PREPARE_FROM_ROWS = 50_000;

/** Wide rows reach `maxLength` first, so fewer of them make a batch, or none would be full. */
function rowsInBatch(table: DatasetTable, maxLength: number): number {
  const width = table.columns.length;
  const most = Math.min(BATCH_ROWS, Math.floor(MAX_PARAMETERS / width));
  if (table.rows < PREPARE_FROM_ROWS) return most;
  const [first = []] = batchesOf(table, { number: 0, from: 0, rows: most }, most, maxLength);
  return first.length === most * width ? most : Math.ceil((0.9 * first.length) / width);
}

/** Full batches go through a prepared statement, which nearly halves the server's work. The rest go as text. */
export async function loaderFor(
  admin: Admin,
  table: DatasetTable,
  mayPrepare: boolean,
): ReturnType<Tables['loader']> {
  const packetBytes = (await admin.number('GLOBAL VARIABLES', 'max_allowed_packet')) || Infinity;
  const width = table.columns.length;
  const head = `INSERT INTO ${quoteName(table.name)} (${table.columns.map(quoteName).join(', ')}) VALUES `;
  // A character can take three bytes, and the last row runs past the limit.
  const maxLength = Math.min(STATEMENT_CHARACTERS, packetBytes / 4);
  const maxRows = rowsInBatch(table, maxLength);
  const placeholders = Array(maxRows).fill(`(${table.columns.map(() => '?').join()})`);
  // Where the server will not prepare it, text works or else fails with the cause.
  const prepared =
    !mayPrepare || table.rows < PREPARE_FROM_ROWS
      ? undefined
      : await admin.prepare(head + placeholders.join()).catch(() => undefined);

  const writer = new RequestWriter();
  const places = Array.from({ length: maxRows * width }, (_, place) => place);
  function encode(values: Value[]): string | Buffer {
    // A copy, since the writer's buffer may still be going out when the next batch is made.
    if (prepared && values.length === places.length)
      return Buffer.from(writer.execute(prepared.id, places, values));
    const before = (place: number): string => (place % width ? ',' : place ? '),(' : '(');
    return `${head}${values.map((value, place) => before(place) + literal(value, admin.hasBackslashEscapes)).join('')})`;
  }

  return {
    async load(chunk) {
      const doing = `load table ${table.name}`;
      await admin.query(doing, 'BEGIN');
      // The entry goes first. If a worker that was given up on still holds this chunk, this waits for it.
      await admin.query(doing, `INSERT IGNORE INTO ${chunkListName(table)} VALUES (${chunk.number})`);
      const [entry] = await admin.query(doing, 'SELECT ROW_COUNT() AS added');
      let sending: Promise<unknown> = Promise.resolve();
      // Each batch is made while the server works on the one before.
      for (const batch of Number(entry?.added) === 0 ? [] : batchesOf(table, chunk, maxRows, maxLength)) {
        const request = encode(batch);
        await sending;
        sending = admin.query(doing, request, SLOW);
      }
      await sending;
      await admin.query(doing, 'COMMIT', SLOW);
    },
    close: () => prepared?.close(),
  };
}
