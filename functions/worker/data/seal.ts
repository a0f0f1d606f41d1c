import { failed } from '../../../shared/errors.ts';
import { formatCount } from '../../../shared/text/format.ts';
import type { DatasetTable } from '../../../shared/workloads/datasets.ts';
import { quoteName } from '../../../shared/workloads/sql-text.ts';
import type { Admin } from '../mysql/admin.ts';
import { ledgerName } from './ledger.ts';
import { markOption, takeInventory } from './mark.ts';
import { boundLockWaits, dropOwn } from './stage.ts';
import { countRows, LONG_TIMEOUT_MS, missingIndexes } from './survey.ts';

/** Builds a loaded table's indexes, counts its rows, and only then marks it whole. */
export async function seal(admin: Admin, table: DatasetTable): Promise<void> {
  const inventory = await takeInventory(admin);
  const mark = inventory.find(table.name)?.mark;
  if (mark?.state !== 'loading') return;
  const name = quoteName(table.name);
  await boundLockWaits(admin);

  const indexes = (await missingIndexes(admin, table)).map(
    (index) => `ADD INDEX ${index.name} (${index.columns})`,
  );
  if (indexes.length) {
    await admin.query(`index ${table.name}`, `ALTER TABLE ${name} ${indexes.join(', ')}`, {
      timeoutMs: LONG_TIMEOUT_MS,
    });
  }
  const rows = await countRows(admin, table);
  const ledger = inventory.find(ledgerName(table));
  if (rows !== table.rows) {
    // Without its ledger, the table is loaded afresh next time.
    await dropOwn(admin, ledger);
    throw failed(
      'dataset_not_whole',
      `Table ${table.name} on ${admin.target.name} has ${formatCount(rows)} rows after loading ${formatCount(table.rows)}. Run the job again to reload it.`,
    );
  }
  // Otherwise the first trial would be planned on the statistics of an empty table.
  await admin.tryQuery(`ANALYZE TABLE ${name}`, { timeoutMs: LONG_TIMEOUT_MS });
  await admin.query(
    `mark ${table.name} as whole`,
    `ALTER TABLE ${name} ${markOption({ ...mark, state: 'whole' })}`,
    {
      timeoutMs: LONG_TIMEOUT_MS,
    },
  );
  await dropOwn(admin, ledger);
}
