// Guesses from a statement's words, and errs towards writing. A target that allows no writes has the server check too.
import { keywordsOf } from './sql-text.ts';

const HARMLESS = /^(SELECT|WITH|TABLE|VALUES|DO|SET|BEGIN|START|COMMIT|ROLLBACK|EXPLAIN|DESCRIBE)\b/;
const WRITING =
  /\b(UPDATE|DELETE|INSERT INTO|REPLACE INTO|OUTFILE|DUMPFILE|GLOBAL \w+|PERSIST|PASSWORD|FOR SHARE|SHARE MODE|READ WRITE)\b/;
const HIDDEN = /\/\*M?!|@@(global|persist)\b[^=]*=|(tx|transaction)_read_only\W*=/i;

export function onlyReads(sql: string): boolean {
  const words = keywordsOf(sql).join(' ');
  return /^SHOW\b/.test(words) || (HARMLESS.test(words) && !WRITING.test(words) && !HIDDEN.test(sql));
}

/** What a procedure does is left to the server to refuse. */
export const mayOnlyRead = (sql: string): boolean => onlyReads(sql) || keywordsOf(sql)[0] === 'CALL';
