// Refuses the flags that nothing has taken.

import { invalid } from '../../../shared/base/errors.ts';
import { suggest } from '../../../shared/base/input/fields.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import type { Flags } from '../../../shared/imports/sysbench-flags.ts';

/** Flags that can be honoured only at these values, and what to do otherwise. */
const FIXED: Record<string, [RegExp, string]> = {
  'db-driver': [/^mysql$/, 'dbswarm speaks only to MySQL and MariaDB.'],
  'mysql-socket': [/^$/, 'Workers connect over TCP: use --mysql-host and --mysql-port.'],
  'mysql-compression': [/^(off|0)$/, 'dbswarm does not compress. Leave it out.'],
  'mysql-ssl-cipher': [/^$/, "Limit the ciphers in the server's settings."],
  'mysql-ssl-key': [/^$/, 'dbswarm has no client certificates. Use a password.'],
  'mysql-ssl-cert': [/^$/, 'dbswarm has no client certificates. Use a password.'],
  'mysql-dry-run': [/^(off|0)$/, 'Use --dry-run, which prints the plan.'],
  'mysql-debug': [/^(off|0)$/, "Use the server's general log."],
  'db-debug': [/^(off|0)$/, 'Use --json, which has figures for each operation.'],
  debug: [/^(off|0)$/, 'Use --json for more figures.'],
  verbosity: [/^3$/, 'Use --json for more figures.'],
  validate: [/^(off|0)$/, 'dbswarm does not check rows. Leave it out.'],
  'thread-stack-size': [/^(32|64)K$/i, 'Connections are not threads here. Leave it out.'],
  'report-checkpoints': [/^$/, 'Use --report-interval.'],
  'config-file': [/^$/, 'Put its options on the command line, or write a job file.'],
  reconnect: [/^0$/, 'Connections are kept for the whole run. Leave it out.'],
  'create-table-options': [/^$/, 'Create the tables with sysbench, and run on them.'],
  'pgsql-variant': [/^$/, 'dbswarm speaks only to MySQL and MariaDB.'],
  'init-rng': [/^(on|off)$/, 'Use --rand-seed.'],
  'rand-init': [/^(on|off)$/, 'Use --rand-seed.'],
  'mysql-engine-trx': [/^(yes|auto)$/, 'Use --oltp-skip-trx=on.'],
  'myisam-max-rows': [/^$/, 'Create the table with sysbench, and run on it.'],
  'oltp-table-name': [/^sbtest$/, 'Use the sql workload of a job file for other tables.'],
  'oltp-reconnect-mode': [/^session$/, 'Connections are kept for the whole run. Leave it out.'],
  'oltp-tables-count': [/^1$/, 'Use oltp_read_write with --tables.'],
  'oltp-connect-delay': [/^0$/, 'All connections open before the run starts. Leave it out.'],
  'oltp-user-delay-min': [/^0$/, 'Use thinkTime in the sql workload of a job file, or --rate.'],
  'oltp-user-delay-max': [/^0$/, 'Use thinkTime in the sql workload of a job file, or --rate.'],
  'oltp-sp-name': [/^$/, 'CALL it from the sql workload of a job file.'],
};

export function refuseRest({ left, asked }: Flags): void {
  for (const [name, value] of left) {
    const [allowed, advice] = (Object.hasOwn(FIXED, name) && FIXED[name]) || [];
    if (allowed?.test(value)) continue;
    if (advice) throw invalid(`--${name}=${excerpt(value, 40)} cannot be honoured. ${advice}`);
    if (name.startsWith('pgsql-'))
      throw invalid(`--${name} cannot be honoured. dbswarm speaks only to MySQL and MariaDB.`);
    const nearest = suggest(
      `--${name}`,
      [...asked].map((known) => `--${known}`),
    );
    throw invalid(
      `--${excerpt(name, 60)} is not a flag that dbswarm knows for this script. ${nearest.startsWith('Did') ? nearest : '"dbswarm sysbench --help" lists them.'}`,
    );
  }
}
