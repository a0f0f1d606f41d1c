// A statement from PostgreSQL's log, with its parameters in their places, in the spelling that the tokenizer reads.

import { nameOf } from '../../base/sql/code.ts';
import { POSTGRES_PIECES, respelt } from '../../base/sql/postgres-spelling.ts';
import { doubleQuoted, quoteName } from '../../base/sql/rename.ts';
import { tokenize } from '../../base/sql/tokens.ts';
import type { LogEntry } from './log-entry.ts';

const PARAMETER = /\$(\d+) = (NULL|'[^']*(?:''[^']*)*')/g;
/** How log_parameter_max_length ends a value. A short one, such as 'Loading...', is taken to be whole. */
const CUT_VALUE = /^'.{16,}\.\.\.'$/s;
const SYNONYMS: Record<string, string> = { END: 'COMMIT', ABORT: 'ROLLBACK' };

/** Takes what stands between the quotes, with its own doubled. With an E, it is on one line and means the same on any server. */
function literal(inside: string): string {
  if (!/[\\\n\r\cZ]/.test(inside)) return `'${inside}'`;
  const escapes: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\x1a': '\\032' };
  return `E'${inside.replace(/[\\\n\r\cZ]/g, (char) => escapes[char] as string)}'`;
}

const isClosedBy = (piece: string, quote: string): boolean =>
  piece
    .slice(1)
    .replaceAll(quote + quote, '')
    .endsWith(quote);

/** `parameters` is the log's "$1 = '5', $2 = NULL". */
export function postgresStatement(logged: string, parameters = ''): Pick<LogEntry, 'sql' | 'flaw'> {
  const values = new Map(
    [...parameters.matchAll(PARAMETER)].map(([, number, value]) => [`$${number}`, value]),
  );
  let flaw: LogEntry['flaw'];
  const sql = logged.replace(POSTGRES_PIECES, (piece, tag: string | undefined) => {
    if (tag !== undefined) {
      const mark = `$${tag}$`;
      if (piece.length < 2 * mark.length || !piece.endsWith(mark)) flaw = 'cut_off';
      return literal(piece.slice(mark.length, -mark.length).replaceAll("'", "''"));
    }
    const first = piece[0] as string;
    if (first === "'" || first === '"') {
      if (!isClosedBy(piece, first)) flaw = 'cut_off';
      const inside = piece.slice(1, -1);
      return first === "'" ? literal(inside) : quoteName(inside.replaceAll('""', '"'));
    }
    if (first === '-') return ' ';
    if (first === '/') return respelt(piece);
    if (first === '@') return '@ ';
    if (/\d/.test(first)) return piece.replaceAll('_', '');
    // The operator for XOR would be read as a comment.
    if (first === '#' && piece !== '#>') flaw ??= 'unknown';
    if (first !== '$') return piece;
    const value = values.get(piece);
    // The body of a PREPARE or of a routine has parameters of its own.
    if (value === undefined && !/^\s*(prepare|create)\b/i.test(logged)) flaw ??= 'no_values';
    if (value && CUT_VALUE.test(value)) flaw = 'cut_off';
    return value?.startsWith("'") ? literal(value.slice(1, -1)) : (value ?? piece);
  });
  return {
    sql: sql.replace(/^\s*(END|ABORT)\b/i, (_, verb: string) => SYNONYMS[verb.toUpperCase()] as string),
    flaw,
  };
}

/** Gives names back their double quotes. */
export const withPostgresNames = (sql: string): string =>
  sql.includes('`')
    ? tokenize(sql)
        .map((token) => (token.kind === 'quotedName' ? doubleQuoted(nameOf(token) as string) : token.text))
        .join('')
    : sql;
