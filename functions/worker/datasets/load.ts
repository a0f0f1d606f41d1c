import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import { type Chunk, chunksOf, ledgerName, missingChunks } from './chunks.ts';
import { type Inserter, inserterFor, STATEMENT_TIMEOUT_MS } from './insert.ts';
import { takeInventory } from './mark.ts';
import { boundLockWaits } from './stage.ts';

export interface Share {
  index: number;
  tasks: number;
}

async function loadChunk(admin: Admin, table: DatasetTable, chunk: Chunk, inserter: Inserter): Promise<void> {
  const doing = `load table ${table.name}`;
  await admin.query(doing, 'BEGIN');
  // The entry goes first. If a worker that was given up on still holds this chunk, this waits for it.
  await admin.query(doing, `INSERT IGNORE INTO ${ledgerName(table)} VALUES (${chunk.number})`);
  const [entry] = await admin.query(doing, 'SELECT ROW_COUNT() AS added');
  if (Number(entry?.added) !== 0) await inserter.insert(chunk);
  await admin.query(doing, 'COMMIT', { timeoutMs: STATEMENT_TIMEOUT_MS });
}

/** Loads this worker's part of the chunks that are missing, and yields the rows of each as it commits. */
export async function* loadShare(
  admin: Admin,
  tables: DatasetTable[],
  { index, tasks }: Share,
  mayPrepare: boolean,
): AsyncIterable<number> {
  const inventory = await takeInventory(admin);
  const packetBytes = Number(
    (await admin.show('GLOBAL VARIABLES', ['max_allowed_packet'])).get('max_allowed_packet'),
  );
  await boundLockWaits(admin);
  let chunksBefore = 0;
  for (const table of tables.filter(({ name }) => inventory.find(name)?.mark?.state === 'loading')) {
    const inserter = await inserterFor(admin, table, { packetBytes: packetBytes || Infinity, mayPrepare });
    for (const chunk of await missingChunks(admin, table)) {
      if ((chunksBefore + chunk.number) % tasks !== index) continue;
      await loadChunk(admin, table, chunk, inserter);
      yield chunk.rows;
    }
    inserter.close();
    chunksBefore += chunksOf(table).length;
  }
}
