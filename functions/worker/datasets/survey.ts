// What state a dataset's tables are in, and whether the job may go on with them.

import { failed } from '../../../shared/base/errors.ts';
import { quoteName } from '../../../shared/base/sql/rename.ts';
import type { JobSpec } from '../../../shared/contract/job.ts';
import { mayTrim } from '../../../shared/planning/planned-loads.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import { ledgerName } from './chunks.ts';
import { LONG_TIMEOUT_MS } from './long-statements.ts';
import type { Inventory } from './mark.ts';

export type Need = 'nothing' | 'resume' | 'trim' | 'load';

export interface Survey {
  admin: Admin;
  inventory: Inventory;
  jobId: string;
  mode: JobSpec['dataset'];
}

/** Counting more rows than this would hold up every job, so larger datasets are judged by their ends. */
const MAX_ROWS_TO_COUNT = 2_000_000;

export async function countRows(admin: Admin, table: DatasetTable): Promise<number> {
  const sql = `SELECT COUNT(*) AS count FROM ${quoteName(table.name)}`;
  const [row] = await admin.query(`count the rows of ${table.name}`, sql, { timeoutMs: LONG_TIMEOUT_MS });
  return Number(row?.count);
}

async function keyRange(
  admin: Admin,
  { name }: DatasetTable,
  key: string,
): Promise<{ low: number; high: number }> {
  const sql = `SELECT MIN(${quoteName(key)}) AS low, MAX(${quoteName(key)}) AS high FROM ${quoteName(name)}`;
  const [row] = await admin.query(`read ${name}`, sql);
  return { low: Number(row?.low), high: Number(row?.high) };
}

export async function missingIndexes(admin: Admin, table: DatasetTable): Promise<DatasetTable['indexes']> {
  if (table.indexes.length === 0) return [];
  const rows = await admin.query(
    `list the indexes of ${table.name}`,
    `SHOW INDEX FROM ${quoteName(table.name)}`,
  );
  return table.indexes.filter(({ name }) => !rows.some((row) => row.Key_name === name));
}

/** The mark can be out of date, since anyone with the account may have changed the table. */
async function isIntact(admin: Admin, table: DatasetTable, shouldCount: boolean): Promise<boolean> {
  if (table.key && table.rows) {
    const { low, high } = await keyRange(admin, table, table.key);
    if (low !== 1 || high !== table.rows) return false;
  }
  if (shouldCount && (await countRows(admin, table)) !== table.rows) return false;
  return (await missingIndexes(admin, table)).length === 0;
}

function checkExisting({ admin, inventory }: Survey, table: DatasetTable): void {
  const { name: target, database } = admin.target;
  const found = inventory.find(table.name);
  if (!found) {
    throw failed(
      'missing_table',
      `Target ${target} has no table ${table.name} in ${database}. Create it, or use dataset: reuse.`,
    );
  }
  if (found.mark?.state === 'loading') {
    throw failed(
      'dataset_not_whole',
      `Table ${table.name} on ${target} is half loaded. Use dataset: reuse to finish it.`,
    );
  }
}

async function needOf(survey: Survey, table: DatasetTable, shouldCount: boolean): Promise<Need> {
  const { admin, inventory, jobId, mode } = survey;
  const [found, ledger] = [inventory.find(table.name), inventory.find(ledgerName(table))];
  const foreign = [found, ledger].find((candidate) => candidate && !candidate.mark);
  if (foreign) {
    throw failed(
      'foreign_table',
      `Target ${admin.target.name} has a table ${foreign.name} that dbswarm did not create, and it was left untouched. Use dataset: existing to run on it, or choose another database.`,
    );
  }
  const mark = found?.mark;
  if (mark?.definition !== table.definition || (mode === 'fresh' && mark.job !== jobId)) return 'load';
  if (mark.state === 'loading') return ledger ? 'resume' : 'load';
  if (mark.state === 'grown') return mayTrim(table) ? 'trim' : 'load';
  if (mark.state === 'changed') return 'load';
  return (await isIntact(admin, table, shouldCount)) ? 'nothing' : 'load';
}

/** What each table needs. It changes nothing, and throws where the job must not go on. */
export async function surveyTables(survey: Survey, tables: DatasetTable[]): Promise<Need[]> {
  const { target } = survey.admin;
  const shouldCount = tables.reduce((sum, { rows }) => sum + rows, 0) <= MAX_ROWS_TO_COUNT;
  const needs: Need[] = [];
  for (const table of tables) {
    if (survey.mode === 'existing') checkExisting(survey, table);
    const need = survey.mode === 'existing' ? 'nothing' : await needOf(survey, table, shouldCount);
    if (need !== 'nothing' && !target.allowWrites) {
      throw failed(
        'target_forbids',
        `Target ${target.name} allows no writes, so table ${table.name} cannot be loaded. Use dataset: existing, or load it through another target.`,
      );
    }
    needs.push(need);
  }
  return needs;
}
