// From sysbench's --mysql- and --pgsql- flags to a target.

import { resolve } from 'node:path';
import { invalid } from '../../../shared/base/errors.ts';
import { oneOf, validate, whole } from '../../../shared/base/input/fields.ts';
import { addressOf } from '../../../shared/contract/targets/address.ts';
import { tlsModeCalled } from '../../../shared/contract/targets/protocols/url-tls.ts';
import type { SysbenchFlags } from '../../../shared/imports/sysbench-scripts.ts';
import { type Variables, withLibpqTls } from '../libpq-tls.ts';
import type { PastedTarget, Server } from '../pasted-target.ts';
import { postgresUrl } from '../postgres-url.ts';
import type { CommandLine } from './command-line.ts';

const listIn = (value = ''): string[] => [...new Set(value.split(/[\s,]+/).filter(Boolean))];

/** In the order in which sysbench deals its threads out to them. */
function addressesOf(flags: SysbenchFlags): string[] {
  const hosts = listIn(flags.take('hosts') || 'localhost').map((host) => host.replace(/^\[(.*)\]$/, '$1'));
  if (hosts.length === 0 || !hosts.every((host) => /^[\w.-]+$|^[\da-f.]*(:[\da-f.]*){2,}$/i.test(host)))
    throw invalid(
      '--mysql-host takes names or addresses alone, parted by commas. A port goes in --mysql-port.',
    );
  const [first = '3306', ...more] = listIn(flags.take('ports'));
  const ports = [first, ...more].map((port) => validate(whole(1, 65_535), port, '--mysql-port'));
  if (hosts.length * ports.length > 33)
    throw invalid('--mysql-host and --mysql-port can name up to 33 servers.');
  return hosts.flatMap((host) => ports.map((port) => addressOf({ host, port })));
}

function tlsOf(flags: SysbenchFlags): Pick<Server, 'tlsMode' | 'caFile'> {
  const [typed, caFile] = [flags.take('tls'), flags.take('caFile')];
  const tlsMode = typed ? tlsModeCalled(typed) : undefined;
  if (typed && !tlsMode)
    throw invalid('--mysql-ssl must be on, off, preferred, verify_ca or verify_identity.');
  if (!caFile || tlsMode === 'disabled') return { tlsMode, caFile: undefined };
  return { tlsMode: tlsMode === 'required' ? 'verify-ca' : tlsMode, caFile };
}

function postgresServer(flags: SysbenchFlags, variables: Variables): Server {
  const [host, port, user, database] = ['Host', 'Port', 'User', 'Database'].map((name) =>
    flags.take(`pgsql${name}`),
  );
  const login = { host, port, user: user || 'sbtest', database: database || 'sbtest' };
  const url = postgresUrl(login, { host: '--pgsql-host', port: '--pgsql-port' });
  return {
    ...withLibpqTls(url, { sslmode: flags.take('pgsqlTls') }, variables),
    password: flags.take('pgsqlPassword') ?? '',
  };
}

/** It has no more servers than `most`. */
export function takeTarget(
  flags: SysbenchFlags,
  { script: { program }, variables }: CommandLine,
  most: number,
): PastedTarget {
  const named = flags.take('target');
  const [beside] =
    flags.left.find(([name]) => /^(my|pg)sql-(host|port|socket|user|password|db|ssl)/.test(name)) ?? [];
  if (named && beside) throw invalid(`--target names the server and its login, so leave out --${beside}.`);
  const has = (driver: string): boolean => flags.left.some(([name]) => name.startsWith(`${driver}-`));
  const driver =
    flags.parse(oneOf(['mysql', 'pgsql']), 'driver') ?? (has('pgsql') && !has('mysql') ? 'pgsql' : 'mysql');
  // sysbench lets the flags of a driver that it does not use pass.
  flags.takeWhere((_, name) => name.startsWith(driver === 'mysql' ? 'pgsql-' : 'mysql-'));
  if (named) return named;
  if (driver === 'pgsql') return postgresServer(flags, variables);

  const [first = '', ...shards] = addressesOf(flags).slice(0, most);
  const [socket, ...sockets] = (flags.take('socket') ?? '').split(',');
  if (sockets.length)
    throw invalid('--mysql-socket takes one path here. Give several servers with --mysql-port.');
  // 1.0 lets a socket overrule the host, and earlier versions use it only for localhost.
  const usesSocket = socket && (program === '1.0' || first.startsWith('localhost:'));
  const [user, database] = ['user', 'database'].map((name) =>
    encodeURIComponent(flags.take(name) || 'sbtest'),
  );
  const query = usesSocket ? `?socket=${encodeURIComponent(resolve(socket))}` : '';
  return {
    url: `mysql://${user}@${first}/${database}${query}`,
    password: flags.take('password') ?? '',
    shards: shards.length && !usesSocket ? shards : undefined,
    ...tlsOf(flags),
  };
}
