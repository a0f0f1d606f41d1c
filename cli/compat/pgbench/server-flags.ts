// From pgbench's flags, its database and libpq's variables to a target. No message repeats what may be a password.

import { userInfo } from 'node:os';
import { invalid } from '../../../shared/base/errors.ts';
import { decode } from '../../../shared/contract/targets/address.ts';
import { splitLogin } from '../../../shared/contract/targets/protocols/sql-url.ts';
import type { Flags } from '../../../shared/imports/flags.ts';
import { type Variables, withLibpqTls } from '../libpq-tls.ts';
import type { PastedTarget } from '../pasted-target.ts';
import { postgresUrl } from '../postgres-url.ts';

const VARIABLES = {
  host: 'PGHOST',
  port: 'PGPORT',
  user: 'PGUSER',
  password: 'PGPASSWORD',
};

/** Each would send the real tool elsewhere, or have it do other work. */
const REFUSED_VARIABLES = {
  PGOPTIONS: 'Give the settings to a job file, under settings.',
  PGSERVICE: 'Give the server with -h, -p and -U.',
  PGHOSTADDR: 'Give the address with -h.',
};

const KEYWORD = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))\s*/gy;

function keywordsInUrl(url: string): string[][] {
  const { user, password = '', rest } = splitLogin(url.replace(/^\w+:\/\//, ''));
  const [, host = '', port = '', dbname = '', query = ''] =
    /^(.*?)(?::(\d+))?(?:\/([^?]*))?(?:\?(.*))?$/s.exec(rest) ?? [];
  const parameters = query
    .split('&')
    .filter(Boolean)
    .map((pair) => pair.split(/=(.*)/s, 2));
  return [...Object.entries({ user, password, host, port, dbname }), ...parameters].map((pair) =>
    pair.map(decode),
  );
}

/** libpq takes a name, a URL or "host=db dbname=shop" for a database. */
function keywordsIn(database: string): Variables {
  const isUrl = /^postgres(ql)?:\/\//.test(database);
  if (!isUrl && !database.includes('=')) return { dbname: database };
  if (!isUrl && database.replace(KEYWORD, ''))
    throw invalid(
      'The database cannot be read as keyword=value pairs. A value with a space goes in single quotes.',
    );
  const pairs = isUrl
    ? keywordsInUrl(database)
    : [...database.matchAll(KEYWORD)].map(([, name = '', quoted, value = quoted ?? '']) => [
        name,
        value.replace(/\\(.)/g, '$1'),
      ]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export function takeTarget(flags: Flags, word: string | undefined, variables: Variables): PastedTarget {
  const named = flags.take('target');
  const [beside] = ['host', 'port', 'user', 'database'].flatMap((setting) => flags.nameOf(setting) ?? []);
  if (named && (beside || word))
    throw invalid(
      `--target names the server and its login, so leave out ${beside ? `--${beside}` : 'the database'}.`,
    );
  if (named) return named;
  for (const [name, advice] of Object.entries(REFUSED_VARIABLES))
    if (variables[name]) throw invalid(`${name} cannot be honoured, so unset it. ${advice}`);

  const given: Variables = {
    ...Object.fromEntries(Object.entries(VARIABLES).map(([keyword, name]) => [keyword, variables[name]])),
    ...Object.fromEntries(
      ['host', 'port', 'user'].filter((name) => flags.nameOf(name)).map((name) => [name, flags.take(name)]),
    ),
  };
  // libpq reads the database's own keywords last.
  const {
    host,
    port,
    password,
    user: typedUser,
    dbname,
    ...others
  } = { ...given, ...keywordsIn(flags.take('database') || word || '') };
  const user = typedUser || userInfo().username;
  const url = postgresUrl(
    { host, port, user, database: dbname || variables.PGDATABASE || user },
    { host: '-h', port: '-p' },
  );
  return { ...withLibpqTls(url, others, variables), password };
}
