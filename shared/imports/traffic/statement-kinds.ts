// What a logged statement does, and so whether it can be replayed.

import { type Code, codeOf, foldName, hasKeys, keyAt, nameOf, verbIndex } from '../../base/sql/code.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import { setsOnlySession } from '../../base/sql/effects.ts';
import { readInsert } from '../../base/sql/insert.ts';
import { REMOTE_FUNCTIONS } from '../../base/sql/known-functions.ts';
import { tableReferences } from '../../base/sql/table-references.ts';
import { mayOnlyRead } from '../../workloads/sql-text.ts';
import type { SkipReason } from './log-entry.ts';

export type StatementKind = 'read' | 'begin' | 'commit' | 'rollback' | SkipReason;

const VERBS: [StatementKind, string][] = [
  // What a procedure or a function does is asked of the server.
  ['read', 'SELECT TABLE VALUES CALL'],
  ['write', 'INSERT UPDATE DELETE REPLACE MERGE'],
  ['ddl', 'CREATE ALTER DROP RENAME TRUNCATE COMMENT'],
  ['replication', 'CHANGE BINLOG PURGE START STOP'],
  [
    'session',
    'USE LOCK UNLOCK SAVEPOINT RELEASE PREPARE DEALLOCATE HANDLER XA DO GET DISCARD LISTEN UNLISTEN NOTIFY FETCH MOVE CLOSE',
  ],
  ['session_state', 'DECLARE EXECUTE'],
  [
    'administration',
    'SET SHOW EXPLAIN DESCRIBE DESC ANALYZE OPTIMIZE CHECK CHECKSUM REPAIR FLUSH KILL GRANT REVOKE RESET INSTALL UNINSTALL LOAD IMPORT CACHE SHUTDOWN RESTART CLONE BACKUP HELP VACUUM COPY CLUSTER REINDEX REFRESH CHECKPOINT',
  ],
];
const KINDS = new Map(VERBS.flatMap(([kind, verbs]) => verbs.split(' ').map((verb) => [verb, kind])));

const SYSTEM_DATABASES = [
  'mysql',
  'sys',
  'information_schema',
  'performance_schema',
  'pg_catalog',
  'rdsadmin',
];
const ABOUT_SERVER = [
  'CONNECTION_ID',
  'VERSION',
  'DATABASE',
  'SCHEMA',
  'USER',
  'CURRENT_USER',
  'CURRENT_ROLE',
];
/** PostgreSQL's own tables and functions, which need no schema. */
const OF_CATALOG = /^(pg_(?!sleep)|current_(setting|database|schema))/i;
const SESSION_FUNCTIONS = /^(GET_LOCK|RELEASE_LOCK|RELEASE_ALL_LOCKS|SET_CONFIG|PG_(TRY_)?ADVISORY_\w+)$/;
const SECRET_NAME = /passw(or)?d|passphrase|pwd|secret|(^|_)pass($|_)/i;
const COMPARING = ['=', '<=>', '<>', '!=', 'LIKE', 'IN'];
const SECRET_WORDS =
  /^(IDENTIFIED|(AES|DES)_(EN|DE)CRYPT|ENCRYPT|ENCODE|DECODE|OLD_PASSWORD|CRYPT|PGP_(SYM|PUB)_\w+)$/;

export const isSystemDatabase = (name: string | undefined): boolean =>
  SYSTEM_DATABASES.includes(foldName(name));

/** Reading a column of passwords by some other key carries none. `valueNames` are the columns that its values are for. */
function carriesPassword(code: Code[], valueNames: string[]): boolean {
  if (valueNames.length === 0) return false;
  const isCall = keyAt(code, 0) === 'CALL';
  const isCompared = (at: number): boolean =>
    [at - 1, at + 1].some((beside) => COMPARING.includes(keyAt(code, beside)));
  return (
    [...valueNames, ...(readInsert(code)?.columns ?? [])].some((name) => SECRET_NAME.test(name)) ||
    code.some(
      (token, at) =>
        SECRET_WORDS.test(token.key) ||
        ((isCall ||
          isCompared(at) ||
          keyAt(code, at + 1) === '(' ||
          keyAt(code, at + 1) === 'FOR' ||
          token.kind === 'variable') &&
          SECRET_NAME.test(nameOf(token) ?? token.text) &&
          token.kind !== 'string' &&
          !['INTO', 'TABLE'].includes(keyAt(code, at - 1))),
    )
  );
}

function boundaryOf(code: Code[]): StatementKind | undefined {
  const verb = keyAt(code, keyAt(code, 0) === 'XA' ? 1 : 0);
  // Its ending is in another session, if anywhere.
  if (hasKeys(code, 0, 'PREPARE', 'TRANSACTION')) return 'rollback';
  if (
    hasKeys(code, 0, 'START', 'TRANSACTION') ||
    hasKeys(code, 0, 'XA', 'START') ||
    (verb === 'BEGIN' && keyAt(code, 1) !== 'NOT' && !code.some(({ key }) => key === 'END'))
  )
    return 'begin';
  if (verb === 'COMMIT') return 'commit';
  if (verb === 'ROLLBACK') return code.some(({ key }) => key === 'TO') ? 'session' : 'rollback';
  return undefined;
}

function isAboutServer(sql: string, code: Code[]): boolean {
  const tables = tableReferences(sql);
  if (tables.some(({ name, database }) => isSystemDatabase(database) || OF_CATALOG.test(name))) return true;
  // The first is how mysqldump reads a table.
  if (sql.includes('/*!40001 SQL_NO_CACHE */') || code.some(({ key }) => /^(OUT|DUMP)FILE$/.test(key)))
    return true;
  if (keyAt(code, 0) === 'CALL') return isSystemDatabase(nameOf(code[1]));
  return (
    tables.length === 0 &&
    code.some(({ key, text }) => text.startsWith('@@') || ABOUT_SERVER.includes(key) || OF_CATALOG.test(key))
  );
}

export function kindOf(sql: string, valueNames: string[], dialect: Dialect): StatementKind {
  const code = codeOf(sql);
  const boundary = boundaryOf(code);
  if (boundary) return boundary;
  if (carriesPassword(code, valueNames)) return 'password';
  // MariaDB logs a statement when it is prepared too.
  if (dialect === 'mysql' && code.some(({ key }) => key === '?')) return 'command';
  if (setsOnlySession(sql) || code.some(({ key }) => SESSION_FUNCTIONS.test(key))) return 'session';
  const kind = KINDS.get(keyAt(code, verbIndex(code))) ?? 'unknown';
  if (kind !== 'read' && kind !== 'write') return kind;
  if (isAboutServer(sql, code)) return 'administration';
  if (code.some(({ key, kind }) => key === ';' || kind === 'parameter')) return 'unknown';
  if (code.some(({ text }, at) => keyAt(code, at + 1) === '(' && REMOTE_FUNCTIONS.test(text)))
    return 'other_database';
  return kind === 'read' && mayOnlyRead(sql) ? 'read' : 'write';
}
