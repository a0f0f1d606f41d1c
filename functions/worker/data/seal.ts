import { failed } from '../../../shared/errors.ts';
import { engineOf, hasAutoIncrement } from '../../../shared/sql/create-table.ts';
import { formatCount } from '../../../shared/text/format.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import { quoteName } from '../../../shared/workloads/sql-text.ts';
import type { Admin } from '../mysql/admin.ts';
import { ledgerName } from './ledger.ts';
import { type FoundTable, type Mark, markOption, takeInventory } from './mark.ts';
import { LONG_TIMEOUT_MS } from './outlast.ts';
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
export async function seal(admin: Admin, table: DatasetTable): Promise<void> {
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

/** Before a trial wears a table, its mark says so. Whatever then becomes of the trial, the next job knows. */
export async function markWorn(admin: Admin, tables: DatasetTable[]): Promise<void> {
  const inventory = await takeInventory(admin);
  await boundLockWaits(admin);
  for (const { name, wear, definition } of tables) {
    const mark = inventory.find(name)?.mark;
    if (!wear || (mark?.state !== 'whole' && mark?.state !== 'grown')) continue;
    const state: Mark['state'] = wear === 'grows' && mark.definition === definition ? 'grown' : 'changed';
    if (state !== mark.state)
      await admin.query(
        `alter table ${name}`,
        `ALTER TABLE ${quoteName(name)} ${markOption({ ...mark, state })}`,
      );
  }
}
