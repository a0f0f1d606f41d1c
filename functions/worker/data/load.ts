import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import { quoteName } from '../../../shared/workloads/sql-text.ts';
import type { Admin } from '../mysql/admin.ts';
import { literal } from '../mysql/literals.ts';
import { compileDraws, drawAll } from '../values/generators.ts';
import { Random } from '../values/random.ts';
import { createScope, Slots } from '../values/scope.ts';
import { type Chunk, chunksOf, ledgerName, missingChunks } from './ledger.ts';
import { takeInventory } from './mark.ts';
import { boundLockWaits } from './stage.ts';

const STATEMENT_BYTES = 512 * 1024;
const STATEMENT_TIMEOUT_MS = 300_000;

export interface Share {
  index: number;
  tasks: number;
}

/** A chunk's rows depend on the table's definition alone, so every target gets the same data. */
function* insertsFor(
  table: DatasetTable,
  chunk: Chunk,
  maxLength: number,
  hasBackslashEscapes: boolean,
): Iterable<string> {
  const slots = new Slots();
  const draws = compileDraws(table.draw, slots);
  const columns = table.columns.map((name) => slots.of(name));
  const scope = createScope(new Random(table.definition, chunk.number), { first: chunk.from });
  const head = `INSERT INTO ${quoteName(table.name)} (${table.columns.map(quoteName).join(', ')}) VALUES `;
  let sql = '';
  for (let row = 0; row < chunk.rows; row++) {
    drawAll(draws, scope);
    let separator = sql ? ',(' : `${head}(`;
    for (const slot of columns) {
      sql += separator + literal(scope.values[slot] ?? null, hasBackslashEscapes);
      separator = ',';
    }
    sql += ')';
    if (sql.length < maxLength && row + 1 < chunk.rows) continue;
    yield sql;
    sql = '';
  }
}

async function loadChunk(admin: Admin, table: DatasetTable, chunk: Chunk, maxLength: number): Promise<void> {
  const doing = `load table ${table.name}`;
  await admin.query(doing, 'BEGIN');
  // The entry goes first. If a worker that was given up on still holds this chunk, this waits for it.
  await admin.query(doing, `INSERT IGNORE INTO ${ledgerName(table)} VALUES (${chunk.number})`);
  const [entry] = await admin.query(doing, 'SELECT ROW_COUNT() AS added');
  let sending: Promise<unknown> = Promise.resolve();
  if (Number(entry?.added) !== 0) {
    // Each statement is built while the server works on the one before.
    for (const sql of insertsFor(table, chunk, maxLength, admin.hasBackslashEscapes)) {
      await sending;
      sending = admin.query(doing, sql, { timeoutMs: STATEMENT_TIMEOUT_MS });
    }
  }
  await sending;
  await admin.query(doing, 'COMMIT', { timeoutMs: STATEMENT_TIMEOUT_MS });
}

/** Loads this worker's part of the chunks that are missing, and yields the rows of each as it commits. */
export async function* loadShare(
  admin: Admin,
  tables: DatasetTable[],
  { index, tasks }: Share,
): AsyncIterable<number> {
  const inventory = await takeInventory(admin);
  const packetBytes = Number(
    (await admin.show('GLOBAL VARIABLES', ['max_allowed_packet'])).get('max_allowed_packet'),
  );
  // A character can take three bytes, and the last row runs past the limit.
  const maxLength = Math.min(STATEMENT_BYTES, (packetBytes || Infinity) / 4);
  await boundLockWaits(admin);
  let chunksBefore = 0;
  for (const table of tables.filter(({ name }) => inventory.find(name)?.mark?.state === 'loading')) {
    for (const chunk of await missingChunks(admin, table)) {
      if ((chunksBefore + chunk.number) % tasks !== index) continue;
      await loadChunk(admin, table, chunk, maxLength);
      yield chunk.rows;
    }
    chunksBefore += chunksOf(table).length;
  }
}
