// dbswarm's mark is the table's comment. It is made with the table and goes with it, so it is never stale.
import type { Admin } from '../protocols/mysql/admin.ts';

export interface Mark {
  /** The mark's format. */
  v: 1;
  /** A copy under another name carries the comment along, and is not ours. */
  table: string;
  definition: string;
  /** The job that began the load. */
  job: string;
  /** `grown` has rows that a trial added, and `changed` must be loaded again. */
  state: 'loading' | 'whole' | 'grown' | 'changed' | 'ledger';
  /** What the table was like when its load ended. Older marks have none. */
  structure?: string | undefined;
}

const PREFIX = 'dbswarm ';

/** Every part is plain ASCII with no quotes, so the literal means the same in every SQL mode. */
export const markOption = (mark: Mark): string => `COMMENT = '${PREFIX}${JSON.stringify(mark)}'`;

export function parseMark(table: string, comment: string): Mark | undefined {
  if (!comment.startsWith(PREFIX)) return undefined;
  try {
    const mark = JSON.parse(comment.slice(PREFIX.length)) as Mark;
    // Servers that fold names to lower case show the table that way.
    return mark.v === 1 && (mark.table === table || mark.table.toLowerCase() === table) ? mark : undefined;
  } catch {
    return undefined;
  }
}

export interface FoundTable {
  name: string;
  /** Undefined for a table or view that dbswarm did not make. */
  mark: Mark | undefined;
}

export interface Inventory {
  tables: FoundTable[];
  find(name: string): FoundTable | undefined;
}

export async function takeInventory(admin: Admin): Promise<Inventory> {
  const rows = await admin.query(
    'list its tables',
    'SELECT table_name AS name, table_comment AS comment FROM information_schema.tables WHERE table_schema = DATABASE()',
  );
  const tables = rows.map(({ name, comment }) => ({
    name: String(name),
    mark: parseMark(String(name), String(comment)),
  }));
  const folding = (await admin.show('GLOBAL VARIABLES', ['lower_case_table_names'])).get(
    'lower_case_table_names',
  );
  const fold = (name: string): string => (Number(folding) > 0 ? name.toLowerCase() : name);
  const byName = new Map(tables.map((table) => [fold(table.name), table]));
  return { tables, find: (name) => byName.get(fold(name)) };
}
