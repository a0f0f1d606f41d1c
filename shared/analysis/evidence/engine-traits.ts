// What decides a comparison between two engines, in words that fit both. Their settings have few names in common.

import { formatBytes } from '../../base/text/format.ts';

type Settings = Record<string, string>;
export type Traits = Partial<Record<'isolation' | 'durability' | 'cache' | 'binary log', string>>;

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];
const FLUSHED = 'flushed at each commit';

function postgresBytes(text: string): number {
  const [, amount, unit = ''] = /^(\d+)(\D*)$/.exec(text) ?? [];
  return Number(amount) * 1024 ** UNITS.indexOf(unit);
}

function mysqlTraits(settings: Settings): Traits {
  const { innodb_flush_log_at_trx_commit: flush, log_bin: logs, sync_binlog: syncs } = settings;
  return {
    durability: flush === '1' ? FLUSHED : `not flushed (innodb_flush_log_at_trx_commit = ${flush})`,
    cache: formatBytes(Number(settings.innodb_buffer_pool_size)),
    'binary log': logs === 'ON' ? `written (sync_binlog = ${syncs})` : 'none',
  };
}

function postgresTraits(settings: Settings): Traits {
  const off = ['fsync', 'synchronous_commit'].find((name) => settings[name] === 'off');
  return {
    durability: off ? `not flushed (${off} = off)` : FLUSHED,
    cache: formatBytes(postgresBytes(settings.shared_buffers ?? '')),
    'binary log': 'none',
  };
}

/** Each is known by a setting that only it has. */
const ENGINES = { innodb_buffer_pool_size: mysqlTraits, shared_buffers: postgresTraits };

export const cacheSettingOf = (settings: Settings | null): keyof typeof ENGINES | undefined =>
  (Object.keys(ENGINES) as (keyof typeof ENGINES)[]).find((name) => settings?.[name]);

export function traitsOf(settings: Settings | null): Traits {
  const engine = cacheSettingOf(settings);
  if (!settings || !engine) return {};
  const isolation = settings.transaction_isolation?.toUpperCase().replace('-', ' ');
  return { ...(isolation && { isolation }), ...ENGINES[engine](settings) };
}

export function areOtherEngines(a: Settings | null, b: Settings | null): boolean {
  const [ours, theirs] = [cacheSettingOf(a), cacheSettingOf(b)];
  return Boolean(ours && theirs) && ours !== theirs;
}
