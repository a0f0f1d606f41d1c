// While a table loads, a small table beside it lists the chunks that are in. A chunk and its entry
// commit together, so a load can stop anywhere and go on from there.
import { digest } from '../../../shared/base/digest.ts';
import type { TablePlan } from '../../../shared/workloads/plan.ts';
import type { Admin } from '../protocols/mysql/admin.ts';

const CHUNK_ROWS = 25_000;

export interface Chunk {
  number: number;
  /** Rows count from 0. */
  from: number;
  rows: number;
}

export const ledgerName = (table: { name: string }): string => `dbswarm_load_${digest(table.name)}`;

export function chunksOf({ rows }: TablePlan): Chunk[] {
  return Array.from({ length: Math.ceil(rows / CHUNK_ROWS) }, (_, number) => {
    const from = number * CHUNK_ROWS;
    return { number, from, rows: Math.min(CHUNK_ROWS, rows - from) };
  });
}

export async function missingChunks(admin: Admin, table: TablePlan): Promise<Chunk[]> {
  const rows = await admin.query(
    `read how far ${table.name} is loaded`,
    `SELECT chunk FROM ${ledgerName(table)}`,
  );
  const loaded = new Set(rows.map(({ chunk }) => Number(chunk)));
  return chunksOf(table).filter(({ number }) => !loaded.has(number));
}
