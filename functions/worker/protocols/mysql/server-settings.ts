// A server's variables, as far as they can be compared with another's and may be shown.
import type { Admin } from './admin.ts';

type Settings = Record<string, string>;

const LEFT_OUT = [
  // Places.
  /(dirs?|directory|directories|(^|_)file|filename|path|basename|socket)$/,
  /^(log_error|relay_log|(log_bin|relay_log)_index)$/,
  /(^|_)(host|hostname|port|address|seeds|allowlist|whitelist|ur[il])$/,
  // What names one server.
  /(^|_)(id|uuid|uid|arn)$|_(node|cluster|group)_name$|^wsrep_(sst_donor|provider|provider_options)$/,
  // What moves by itself.
  /^gtid_(.*_pos|binlog_state|executed|owned|purged|next|seq_no)$|^wsrep_start_position$/,
  /^(timestamp|identity|last_gtid|rand_seed\d|(warning|error)_count|innodb_thread_sleep_delay)$/,
  // What may be secret, or is free text that could hold a secret.
  /passw|pwd|secret|credential|keyring|key_management|^init_|(^|_)ssl_(ca|cert|crl)$/,
  /(key|token|_auth|_user|_dn|_cmd|_command)$/,
];
const PATH_OR_URL = /^(\/|[a-z]:\\)|:\/\//i;
/** Several times the longest optimizer_switch. */
const MAX_VALUE_LENGTH = 4096;

export function isComparable(name: string, value: string): boolean {
  // A switch gives nothing away, whatever it is called.
  if (value === 'ON' || value === 'OFF') return true;
  return (
    value.length <= MAX_VALUE_LENGTH &&
    !PATH_OR_URL.test(value) &&
    !LEFT_OUT.some((names) => names.test(name))
  );
}

async function show(admin: Admin, what: string): Promise<Settings | null> {
  const rows = (await admin.tryQuery(`SHOW ${what}`)) ?? [];
  const found = rows
    // tx_ is the older name of the same setting, which could not be compared between versions.
    .map(
      (row) =>
        [
          String(row.Variable_name).toLowerCase().replace(/^tx_/, 'transaction_'),
          String(row.Value ?? ''),
        ] as const,
    )
    .filter(([name, value]) => isComparable(name, value));
  return found.length ? Object.fromEntries(found) : null;
}

export const readSettings = (admin: Admin): Promise<Settings | null> => show(admin, 'GLOBAL VARIABLES');

export async function readSessionChanges(admin: Admin, statements: string[]): Promise<Settings | null> {
  const before = await show(admin, 'SESSION VARIABLES');
  for (const sql of statements) await admin.query('set up a session', sql);
  // This one limits the rows of SHOW too.
  const limit = await show(admin, "SESSION VARIABLES LIKE 'sql_select_limit'");
  await admin.tryQuery('SET sql_select_limit = 18446744073709551615');
  const after = await show(admin, 'SESSION VARIABLES');
  if (!before || !after) return null;
  return Object.fromEntries(
    Object.entries({ ...after, ...limit }).filter(([name, value]) => value !== before[name]),
  );
}
