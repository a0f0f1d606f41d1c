import type { Reading, StatusName } from '../../../shared/analysis/evidence/readings.ts';
import type { Admin } from '../protocols/mysql/admin.ts';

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
