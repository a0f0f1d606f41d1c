// Makes a chunk's rows, and sends them in batches.

import { quoteName } from '../../../shared/base/sql/rename.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import { literal } from '../protocols/mysql/literals.ts';
import { RequestWriter } from '../protocols/mysql/request-writer.ts';
import { compileDraws, drawAll } from '../values/generators.ts';
import { Random } from '../values/random.ts';
import { createScope, Slots } from '../values/scope.ts';
import type { Value } from '../values/value.ts';
import type { Chunk } from './chunks.ts';

export const STATEMENT_TIMEOUT_MS = 300_000;
const STATEMENT_CHARACTERS = 512 * 1024;
const BATCH_ROWS = 1000;
const MAX_PARAMETERS = 65_535;
/** A smaller table is loaded in a moment anyway. */
const PREPARE_FROM_ROWS = 50_000;
/** No number takes more characters. */
const NUMBER_LENGTH = 24;

/** A chunk's rows depend on the table's definition alone, so every target gets the same data. */
function* batchesOf(
  table: DatasetTable,
  chunk: Chunk,
  maxRows: number,
  maxLength: number,
): Iterable<Value[]> {
  const slots = new Slots();
  const draws = compileDraws(table.draw, slots);
  const columns = table.columns.map((name) => slots.of(name));
  const scope = createScope(new Random(table.definition, chunk.number), { first: chunk.from });
  let batch: Value[] = [];
  let length = 0;
  const keep = (slot: number): Value => {
    const drawn = scope.values[slot] ?? null;
    // The next draw refills a Buffer.
    const value = drawn instanceof Buffer ? drawn.toString('latin1') : drawn;
    length += 4 + (typeof value === 'number' ? NUMBER_LENGTH : String(value).length);
    return value;
  };
  for (let row = 1; row <= chunk.rows; row++) {
    drawAll(draws, scope);
    for (const slot of columns) batch.push(keep(slot));
    if (batch.length < maxRows * columns.length && length < maxLength && row < chunk.rows) continue;
    yield batch;
    batch = [];
    length = 0;
  }
}

export interface Inserter {
  insert(chunk: Chunk): Promise<void>;
  close(): void;
}

/** Full batches go through a prepared statement, which nearly halves the server's work. The rest go as text. */
export async function inserterFor(
  admin: Admin,
  table: DatasetTable,
  { packetBytes, mayPrepare }: { packetBytes: number; mayPrepare: boolean },
): Promise<Inserter> {
  const width = table.columns.length;
  const head = `INSERT INTO ${quoteName(table.name)} (${table.columns.map(quoteName).join(', ')}) VALUES `;
  const maxRows = Math.min(BATCH_ROWS, Math.floor(MAX_PARAMETERS / width));
  // A character can take three bytes, and the last row runs past the limit.
  const maxLength = Math.min(STATEMENT_CHARACTERS, packetBytes / 4);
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
    async insert(chunk) {
      let sending: Promise<unknown> = Promise.resolve();
      // Each batch is made while the server works on the one before.
      for (const batch of batchesOf(table, chunk, maxRows, maxLength)) {
        const request = encode(batch);
        await sending;
        sending = admin.query(`load table ${table.name}`, request, { timeoutMs: STATEMENT_TIMEOUT_MS });
      }
      await sending;
    },
    close: () => prepared?.close(),
  };
}
