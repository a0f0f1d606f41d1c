import { failed } from '../../../shared/base/errors.ts';
import { engineOf, hasAutoIncrement } from '../../../shared/base/sql/create-table.ts';
import { quoteName } from '../../../shared/base/sql/rename.ts';
import { formatCount } from '../../../shared/base/text/format.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import type { Admin } from '../protocols/mysql/admin.ts';
import { ledgerName } from './chunks.ts';
import { LONG_TIMEOUT_MS } from './long-statements.ts';
import { type FoundTable, type Mark, markOption, takeInventory } from './mark.ts';
import { boundLockWaits, dropOwn } from './stage.ts';
import { countRows, missingIndexes } from './survey.ts';
import { readStructure } from './table-changes.ts';

const LONG = { timeoutMs: LONG_TIMEOUT_MS };
/** A count leaves nothing for a next worker to build on, so it must be sure to end within one's life. */
const MAX_ROWS_TO_VERIFY = 10_000_000;

async function verify(admin: Admin, table: DatasetTable, ledger: FoundTable | undefined): Promise<void> {
  // These engines count at once, and need it most: their chunks do not commit with the ledger.
  if (
    table.rows > MAX_ROWS_TO_VERIFY &&
    !['MYISAM', 'ARIA', 'MEMORY', 'HEAP'].includes(engineOf(table.create) ?? '')
  )
    return;
  const rows = await countRows(admin, table);
  if (rows === table.rows) return;
  // Without its ledger, the table is loaded afresh next time.
  await dropOwn(admin, ledger);
  throw failed(
    'dataset_not_whole',
    `Table ${table.name} on ${admin.target.name} has ${formatCount(rows)} rows after loading ${formatCount(table.rows)}. Run the job again to reload it.`,
  );
}

/** Indexes a loaded table or trims a grown one, and only then marks it whole. It can be cut short and run again. */
export async function finishLoad(admin: Admin, table: DatasetTable): Promise<void> {
  const inventory = await takeInventory(admin);
  const mark = inventory.find(table.name)?.mark;
  if (mark?.state !== 'loading' && mark?.state !== 'grown') return;
  const name = quoteName(table.name);
  const ledger = inventory.find(ledgerName(table));
  await boundLockWaits(admin);

  if (mark.state === 'grown')
    await admin.query(`trim ${table.name}`, `DELETE FROM ${name} WHERE ${table.added}`, LONG);
  else {
    const indexes = (await missingIndexes(admin, table)).map(
      (index) => `ADD INDEX ${index.name} (${index.columns})`,
    );
    if (indexes.length)
      await admin.query(`index ${table.name}`, `ALTER TABLE ${name} ${indexes.join(', ')}`, LONG);
    await verify(admin, table, ledger);
  }
  // Otherwise the next trial would be planned on the statistics of another table.
  await admin.tryQuery(`ANALYZE TABLE ${name}`, LONG);
  const rewind = mark.state === 'grown' && hasAutoIncrement(table.create) ? 'AUTO_INCREMENT = 1, ' : '';
  // A trim keeps the record, or it would vouch for what was altered since the load.
  const structure = mark.state === 'grown' ? mark.structure : await readStructure(admin, table.name);
  await admin.query(
    `mark ${table.name} as whole`,
    `ALTER TABLE ${name} ${rewind}${markOption({ ...mark, state: 'whole', structure })}`,
    LONG,
  );
  await dropOwn(admin, ledger);
}

/** Before a trial changes a table, its mark says so. Whatever then becomes of the trial, the next job knows. */
export async function markForReset(admin: Admin, tables: DatasetTable[]): Promise<void> {
  const inventory = await takeInventory(admin);
  await boundLockWaits(admin);
  for (const { name, resetPolicy, definition } of tables) {
    const mark = inventory.find(name)?.mark;
    if (!resetPolicy || (mark?.state !== 'whole' && mark?.state !== 'grown')) continue;
    const state: Mark['state'] =
      resetPolicy === 'trim' && mark.definition === definition ? 'grown' : 'changed';
    if (state !== mark.state)
      await admin.query(
        `alter table ${name}`,
        `ALTER TABLE ${quoteName(name)} ${markOption({ ...mark, state })}`,
      );
  }
}
