// dbswarm's mark is the table's comment. It is made with the table and goes with it, so it is never stale.

export interface Mark {
  /** The mark's format. */
  v: 1;
  /** A copy under another name carries the comment along, and is not ours. */
  table: string;
  definition: string;
  /** The job that began the load. */
  job: string;
  /** `grown` has rows that a trial added, and `changed` must be loaded again. `ledger` is a chunk list. */
  state: 'loading' | 'whole' | 'grown' | 'changed' | 'ledger';
  /** What the table was like when its load ended. Older marks have none. */
  structure?: string | undefined;
}

const PREFIX = 'dbswarm ';

/** Every part is plain ASCII with no quotes, so the literal means the same in every SQL mode. */
export const markLiteral = (mark: Mark): string => `'${PREFIX}${JSON.stringify(mark)}'`;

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
