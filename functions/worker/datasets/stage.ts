import { addTableOption } from '../../../shared/base/sql/create-table.ts';
import { quoteName } from '../../../shared/base/sql/rename.ts';
import type { LoadOrder } from '../../../shared/store/job-record.ts';
import { type DatasetTable, rowsOf } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import { ledgerName, missingChunks } from './chunks.ts';
import { type FoundTable, type Inventory, type Mark, markOption } from './mark.ts';
import { type Survey, surveyTables } from './survey.ts';

/** The only place that drops a table, and it takes none without a mark. */
export async function dropOwn(admin: Admin, found: FoundTable | undefined): Promise<void> {
  if (!found?.mark) return;
  await admin.query(`drop table ${found.name}`, `DROP TABLE ${quoteName(found.name)}`, {
    timeoutMs: 600_000,
  });
}

/** The server's default is a day or more, and a held table should be an error long before. */
export async function boundLockWaits(admin: Admin): Promise<void> {
  await admin.tryQuery('SET lock_wait_timeout = 30, foreign_key_checks = 0, sql_safe_updates = 0');
}

async function recreate(admin: Admin, inventory: Inventory, table: DatasetTable, job: string): Promise<void> {
  const ledger = ledgerName(table);
  const mark: Mark = { v: 1, table: table.name, definition: table.definition, job, state: 'loading' };
  // In this order, a stop at any point leaves no ledger that vouches for rows of another table.
  await dropOwn(admin, inventory.find(table.name));
  await dropOwn(admin, inventory.find(ledger));
  const ledgerMark = markOption({ ...mark, table: ledger, state: 'ledger' });
  const doing = `create table ${table.name}`;
  await admin.query(
    doing,
    `CREATE TABLE ${ledger} (chunk INT NOT NULL PRIMARY KEY) ENGINE = InnoDB ${ledgerMark}`,
  );
  await admin.query(doing, addTableOption(table.create, markOption(mark)));
  // Finishing the load needs this right, and it is better missed now than after the load.
  await admin.query(`alter table ${table.name}`, `ALTER TABLE ${quoteName(table.name)} ${markOption(mark)}`);
}

/** Makes the tables that are missing or unfit ready for loading, and says what is left to do. */
export async function stage(
  survey: Survey,
  tables: DatasetTable[],
): Promise<{ order: LoadOrder; recreated: string[] }> {
  const { admin, inventory, jobId } = survey;
  const needs = await surveyTables(survey, tables);
  const order: LoadOrder = { tables: 0, chunks: 0, rowsTotal: rowsOf(tables), rowsLoaded: rowsOf(tables) };
  await boundLockWaits(admin);
  for (const [index, table] of tables.entries()) {
    if (needs[index] === 'nothing') continue;
    if (needs[index] === 'load') await recreate(admin, inventory, table, jobId);
    const missing = needs[index] === 'trim' ? [] : await missingChunks(admin, table);
    order.tables++;
    order.chunks += missing.length;
    order.rowsLoaded -= missing.reduce((sum, { rows }) => sum + rows, 0);
  }
  const recreated = tables.filter(({ name }, index) => needs[index] === 'load' && inventory.find(name));
  return { order, recreated: recreated.map(({ name }) => name) };
}
