import type { Wording } from '../pasted-job.ts';
import type { PastedTarget } from '../pasted-target.ts';

const INITIALIZE = 'Run "dbswarm pgbench -i" first';

const OF_LOGIN: Wording['phrases'] = [
  [/None was given, and PGPASSWORD.*/, 'None was given, and ~/.pgpass is not read. Give it in PGPASSWORD.'],
  [/Check the user name and password/, 'Check -U and PGPASSWORD'],
  [/Add \?ssl-?mode=required? to its URL/, 'Set PGSSLMODE=require'],
  [/give the target the TLS mode disabled|add \?sslmode=disable to its URL/, 'set PGSSLMODE=disable'],
  [/the TLS mode verify-ca/, 'PGSSLMODE=verify-ca'],
  [/with --ca\b/, 'in PGSSLROOTCERT'],
  [/^tls\.ca /, 'PGSSLROOTCERT '],
  [/Check the (host|folder) and (the )?port/, 'Check -h and -p'],
  [/(has no database .*)\.$/, `$1. Check its name, or make it with "dbswarm pgbench -i".`],
];

export const wordingOf = (target: PastedTarget): Wording => ({
  flags: { connections: '-c', duration: '-T', rate: '-R', workers: '--workers', reportInterval: '-P' },
  phrases: [
    ...(typeof target === 'string' ? [] : OF_LOGIN),
    [
      /could not run "[^"]*pgbench_\w+" \(sql, operation start\)(.*(?:not|n't) exist.*)/,
      `has no tables of pgbench's$1 ${INITIALIZE}.`,
    ],
    [/set dbPsMode to disable/, 'use -M simple'],
    [/unless dbPsMode is disable/, 'unless you use -M simple'],
    [/(Create it, or use|Use) dataset: reuse( to finish it)?/, INITIALIZE],
    [
      /Use dataset: existing to run on it, or choose another database/,
      'Run without -i, or drop the tables yourself',
    ],
    [/use dataset: fresh/, 'run "dbswarm pgbench -i"'],
    [/Run for longer, or add repeats/, 'Raise -T or -t'],
    [/Use a warm-up that is longer than that/, 'A longer -T makes that count for less'],
    [/Use a scale of/, 'Run -i with an -s of'],
    [/duration, repeats or workers/, 'duration or workers'],
    [/^workers must/, '--workers must'],
  ],
});
