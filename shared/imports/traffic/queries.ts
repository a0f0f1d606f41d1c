// A query is all the statements with one fingerprint. What holds for all of them is worked out once.

import { LRUCache } from 'lru-cache';
import { digest } from '../../base/digest.ts';
import { codeOf, nameOf } from '../../base/sql/code.ts';
import { databasesIn } from '../../base/sql/databases.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import { readInsert } from '../../base/sql/insert.ts';
import { joined } from '../../base/sql/literals.ts';
import { quoteName } from '../../base/sql/rename.ts';
import { endOf, type Token } from '../../base/sql/tokens.ts';
import type { Fingerprinted } from './fingerprint.ts';
import { kindOf, type StatementKind } from './statement-kinds.ts';

export interface Query {
  id: string;
  kind: StatementKind;
  /** It calls a procedure, or a function that could be the application's own. */
  hasCall: boolean;
  /** It names a database before a table or a routine. */
  namesDatabase: boolean;
  /** The text around its values, on one line. */
  parts: string[];
  /** The column that each value is for, or for an insert's rows, the columns that it lists. */
  slots: { name: string; columns?: string[] | undefined }[];
}

/** A statement as it was sent. */
export interface Sent {
  query: Query;
  values: string[];
}

/** One that may be replayed. */
export interface Replayable extends Sent {
  database: string;
  /** It is a write, or a read that a job with writes would let write. */
  mayWrite: boolean;
  /** It ran under settings that could change which rows it finds. */
  lacksSettings: boolean;
}

/** Beyond this, fingerprints are no longer counted. */
export const MAX_FINGERPRINTS = 500_000;
const CACHE_BYTES = 16_000_000;

const CALL =
  /^call |(?<!\b(?:in|exists|any|from|join|on|as|where|and|or|not|select|count|sum|min|max))(?<=\w) \(/;

const NO_COLUMN = new Set(
  'and or xor not in is any all ilike like between escape interval regexp rlike binary case when then else end as date timestamp div mod collate second minute hour day week month year'.split(
    ' ',
  ),
);
const CLAUSES = new Set('select where on having set by values from call'.split(' '));

/** The nearest name before it that is neither a function's nor part of the syntax. */
function columnBefore(tokens: Token[], index: number): string {
  for (let at = index - 1; at >= Math.max(index - 50, 0); at--) {
    const token = tokens[at] as Token;
    const name = token.kind === 'string' ? undefined : nameOf(token)?.toLowerCase();
    if (name === undefined || (token.kind === 'word' && NO_COLUMN.has(name))) continue;
    if (token.kind === 'word' && CLAUSES.has(name)) break;
    if (tokens[at + 1]?.text !== '(') return name;
  }
  return 'value';
}

const textOf = (token: Token): string =>
  token.kind === 'quotedName' ? quoteName(nameOf(token) as string) : token.text;

function partsOf({ tokens, slots }: Fingerprinted): string[] {
  const edges = [0, ...slots.flatMap(({ from, to }) => [from, to]), tokens.length];
  const gapAt = (at: number): string => {
    const [before, after] = [tokens[at - 1], tokens[at]];
    const areApart =
      before &&
      after &&
      (endOf(before) < after.start || [before, after].every(({ kind }) => kind !== 'symbol'));
    return areApart || (after && before?.kind === 'word' && after.text === '(') ? ' ' : '';
  };
  return [...slots, null].map((_, index) => {
    const [from = 0, to = 0] = edges.slice(2 * index, 2 * index + 2);
    const text = joined(tokens.slice(from, to), textOf);
    return text ? gapAt(from) + text + gapAt(to) : gapAt(from);
  });
}

function queryOf(found: Fingerprinted, dialect: Dialect): Query {
  const { tokens, fingerprint } = found;
  const sql = joined(tokens, textOf);
  const slots = found.slots.map(({ from, holdsRows }) =>
    holdsRows
      ? { name: 'rows', columns: readInsert(codeOf(sql))?.columns ?? [] }
      : { name: columnBefore(tokens, from) },
  );
  const kind = kindOf(
    sql,
    slots.map(({ name }) => name),
    dialect,
  );
  const namesDatabase =
    dialect === 'mysql' && fingerprint.includes(' . ') && databasesIn(sql).names.length > 0;
  // A copy, so that it does not keep a long statement's text alive.
  return structuredClone({
    id: digest(fingerprint),
    kind,
    hasCall: CALL.test(fingerprint),
    namesDatabase,
    parts: partsOf(found),
    slots,
  });
}

export class Queries {
  private readonly known = new LRUCache<string, Query>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ slots }, fingerprint) => 400 + 2 * fingerprint.length + 100 * slots.length,
  });
  private readonly ids = new Set<number>();

  get count(): number {
    return this.ids.size;
  }

  has(fingerprint: string): boolean {
    return this.known.has(fingerprint);
  }

  /** `isLogged` is false for a statement that has been rewritten, whose fingerprint is counted already. */
  sent(sql: string, found: Fingerprinted, dialect: Dialect, isLogged = true): Sent {
    let query = this.known.get(found.fingerprint);
    if (!query) {
      query = queryOf(found, dialect);
      this.known.set(found.fingerprint, query);
    }
    if (isLogged && this.ids.size < MAX_FINGERPRINTS) this.ids.add(Number.parseInt(query.id, 16));
    const { tokens, slots } = found;
    return {
      query,
      values: slots.map(({ from, to }) => sql.slice(tokens[from]?.start, endOf(tokens[to - 1] as Token))),
    };
  }
}
