import type { Reading, StatusName } from '../../../shared/evidence/readings.ts';
import type { Admin } from '../mysql/admin.ts';

const STATUS: Record<StatusName, string> = {
  cacheRequests: 'Innodb_buffer_pool_read_requests',
  cacheMisses: 'Innodb_buffer_pool_reads',
  diskReads: 'Innodb_data_reads',
  diskWrites: 'Innodb_data_writes',
  fsyncs: 'Innodb_data_fsyncs',
  lockWaits: 'Innodb_row_lock_waits',
  lockWaitMs: 'Innodb_row_lock_time',
  threadsRunning: 'Threads_running',
  threadsWaitingForLocks: 'Innodb_row_lock_current_waits',
};

/** Those that most often explain a difference. A server leaves out the ones that it does not have. */
const SETTINGS = [
  'binlog_format',
  'character_set_server',
  'innodb_adaptive_hash_index',
  'innodb_autoinc_lock_mode',
  'innodb_buffer_pool_instances',
  'innodb_buffer_pool_size',
  'innodb_change_buffering',
  'innodb_doublewrite',
  'innodb_flush_log_at_trx_commit',
  'innodb_flush_method',
  'innodb_flush_neighbors',
  'innodb_io_capacity',
  'innodb_io_capacity_max',
  'innodb_log_buffer_size',
  'innodb_log_file_size',
  'innodb_page_size',
  'innodb_read_io_threads',
  'innodb_redo_log_capacity',
  'innodb_thread_concurrency',
  'innodb_write_io_threads',
  'log_bin',
  'max_connections',
  'performance_schema',
  'query_cache_type',
  'rpl_semi_sync_master_enabled',
  'rpl_semi_sync_source_enabled',
  'general_log',
  'slow_query_log',
  'sync_binlog',
  'table_open_cache',
  'thread_handling',
  'transaction_isolation',
  'tx_isolation',
];

export async function readSettings(admin: Admin): Promise<Record<string, string> | null> {
  const found = [...(await admin.show('GLOBAL VARIABLES', SETTINGS))];
  // The older name of the same setting, so that it can be compared between versions.
  const named = found.map(([name, value]) => [name.replace(/^tx_/, 'transaction_'), value.slice(0, 100)]);
  return named.length ? Object.fromEntries(named) : null;
}

export async function readStatus(admin: Admin): Promise<Reading['status']> {
  const found = await admin.show('GLOBAL STATUS', Object.values(STATUS));
  const known = Object.entries(STATUS).flatMap(([name, variable]) => {
    const value = Number(found.get(variable.toLowerCase()));
    // One of the running threads is this query. MySQL's count of waiting ones can wrap below zero.
    if (!(value >= 0 && value <= Number.MAX_SAFE_INTEGER)) return [];
    return [[name, name === 'threadsRunning' ? Math.max(value - 1, 0) : value]];
  });
  return known.length ? Object.fromEntries(known) : null;
}
