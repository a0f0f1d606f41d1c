import type { Wording } from '../pasted-job.ts';
import type { SysbenchRun } from './translate.ts';

export function wordingOf({ script, target }: Pick<SysbenchRun, 'script' | 'target'>): Wording {
  const [threads, time, events, rate] =
    script.program === '1.0'
      ? (['--threads', '--time', '--events', '--rate'] as const)
      : (['--num-threads', '--max-time', '--max-requests', '--tx-rate'] as const);
  const ofLogin: Wording['phrases'] = [
    [/Put it in the URL, or use .*/, 'Give it with --mysql-password.'],
    [/Check the user name and password/, 'Check --mysql-user and --mysql-password'],
    [/Add \?ssl-mode=required to its URL/, 'Add --mysql-ssl=on'],
    [/give the target the TLS mode disabled/, 'add --mysql-ssl=off'],
    [/the TLS mode verify-ca/, '--mysql-ssl=verify_ca'],
    [/with --ca\b/, 'with --mysql-ssl-ca'],
    [/^tls\.ca /, '--mysql-ssl-ca '],
    [/Check the host and port/, 'Check --mysql-host and --mysql-port'],
    [/give the server's host and port/, 'give --mysql-host and --mysql-port'],
    [/register it with --pooled/, 'register it with "dbswarm target add --pooled", and use --target'],
    [/(has no database .*)\.$/, '$1. Check --mysql-db, or run the same command with "prepare" first.'],
  ];
  const ofPostgres: Wording['phrases'] = [
    [/\?sslmode=(\w+) to its URL/, '--pgsql-sslmode=$1'],
    [/with --mysql-ssl-ca/, 'in PGSSLROOTCERT'],
    [/--mysql-ssl=verify_ca/, '--pgsql-sslmode=verify-ca'],
    [/--mysql-ssl=off/, '--pgsql-sslmode=disable'],
    [/--mysql-(?=host|port|user|password|db)/g, '--pgsql-'],
  ];
  return {
    flags: {
      connections: threads,
      duration: time,
      rate,
      workers: '--workers',
      reportInterval: '--report-interval',
    },
    phrases: [
      ...(typeof target === 'string'
        ? []
        : [...ofLogin, ...(target.url.startsWith('postgres') ? ofPostgres : [])]),
      [/set dbPsMode to disable/, 'add --db-ps-mode=disable'],
      [/unless dbPsMode is disable/, 'unless you add --db-ps-mode=disable'],
      [/(Create it, or use|Use) dataset: reuse( to finish it)?/, 'Run the same command with "prepare" first'],
      [
        /Use dataset: existing to run on it, or choose another database/,
        'Go on to "run", or choose another database',
      ],
      [/Use dataset: existing, or load/, 'Load'],
      [/use dataset: fresh/, 'run "cleanup" and "prepare"'],
      [/^With events, warm-up and duration/, `With ${events}, --warmup-time and ${time}`],
      [/Use a warm-up/, 'Use a --warmup-time'],
      [/Run for longer, or add repeats/, `Raise ${time} or ${events}`],
      [/duration, repeats or workers/, 'duration or workers'],
      [/^workers must/, '--workers must'],
      [/^duration must/, `${time} must`],
    ],
  };
}
