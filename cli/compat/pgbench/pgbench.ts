import type { Job } from '../../../api/client/client.ts';
import { invalid } from '../../../shared/base/errors.ts';
import { formatCount, plural } from '../../../shared/base/text/format.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import { factsOf } from '../../../shared/contract/targets/protocols.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, type Interruption, interruptibly, note, print, printJson } from '../../process.ts';
import { type Service, withClient } from '../../service.ts';
import {
  hasBegun,
  intervalReader,
  pastedCommand,
  remarkOn,
  runJob,
  runUntimed,
  type Wording,
  withWording,
} from '../pasted-job.ts';
import { register } from '../pasted-target.ts';
import { type PgbenchLoad, type PgbenchRun, parseCommandLine } from './command-line.ts';
import { BANNER, pgbenchReport, progressLine } from './pgbench-report.ts';
import { wordingOf } from './wording.ts';

const USAGE = `Usage: dbswarm pgbench [flags] [DATABASE]

Runs a pgbench command line as a job, and prints pgbench's report with percentiles.
DATABASE is a name, a postgres:// URL, or "host=db dbname=shop".

Server:  -h HOST, -p PORT, -U USER, and PGHOST, PGPORT, PGUSER, PGPASSWORD, PGDATABASE,
         PGSSLMODE, PGSSLROOTCERT
Load:    -i, with -s SCALE, -F FILLFACTOR, --unlogged-tables
Scripts: -b tpcb-like (default), -b simple-update or -N, -b select-only or -S; -b NAME@WEIGHT
Run:     -c CLIENTS, -T SECONDS or -t TRANSACTIONS, -R RATE, -M simple|prepared, -C, -n, -v,
         --random-seed
Report:  -P SECONDS, -L MILLISECONDS
dbswarm: --workers N, --target NAME (a registered target, of MySQL too), --json, --dry-run`;

interface Session {
  client: Service;
  target: string;
  interruption: Interruption;
  wording: Wording;
}

async function initialize(
  { client, target, interruption, wording }: Session,
  load: PgbenchLoad,
): Promise<number> {
  const { scale = 1, options, workers } = load;
  const spec: Job = {
    ...{ name: 'pgbench -i', targets: [target], workloads: [{ use: 'tpcb', with: { scale, ...options } }] },
    ...{ connections: 1, workers, dataset: 'fresh', loadOnly: true },
  };
  if (load.dryRun) return printPlan(client, spec, load.json);
  const job = await runJob(client, spec, interruption);
  if (load.json) printJson(job);
  else if (job.status === 'succeeded')
    note(`done: pgbench_accounts has ${formatCount(100_000 * scale)} rows.`);
  return remarkOn(job, interruption, wording);
}

const READ_ONLY = '25006';

/** What pgbench does first: it vacuums, and takes the number of branches for the scale. Only workers can, so it is a job. */
async function lookAtTables(session: Session, run: PgbenchRun): Promise<JobResult | undefined> {
  const { client, target, interruption } = session;
  const stored = await client.targets.get(target);
  if (run.dryRun || factsOf(stored).refusesCustomSql) return undefined;
  const vacuums = stored.protocol === 'postgres' && stored.allowWrites ? run.vacuums : [];
  const steps = [
    ...vacuums.map((table) => `VACUUM ${table === 'pgbench_accounts' ? 'ANALYZE ' : ''}${table}`),
    'SELECT bid FROM pgbench_branches',
  ];
  const spec: Job = {
    name: 'pgbench start',
    targets: [target],
    workloads: [{ use: 'sql', with: { dbPsMode: 'disable', operations: { start: { steps } } } }],
    ...{
      dataset: 'existing',
      connections: 1 + stored.shards.length,
      events: 1 + stored.shards.length,
      workers: 1,
      warmup: 0,
      duration: 500,
    },
  };
  const job = await runJob(client, spec, { signal: interruption.signal, onProgress: () => {} });
  if (vacuums.length === 0 || !job.cells[0]?.errors.byCode[READ_ONLY]) return job;
  note('The server is read-only, so nothing is vacuumed.');
  return lookAtTables(session, { ...run, vacuums: [] });
}

function scaleOf(start: JobResult | undefined, { scale, definedScale, dryRun }: PgbenchRun): number {
  const [cell] = start?.cells ?? [];
  const counted = cell && Math.floor((cell.rows?.read ?? 0) / cell.events);
  if (cell && !counted) throw invalid('pgbench_branches is empty. Run "dbswarm pgbench -i" first.');
  if (counted && scale && scale !== counted)
    note(`-s is ignored, as in pgbench: pgbench_branches has ${plural(counted, 'row')}.`);
  const known = definedScale ?? counted ?? scale ?? (dryRun ? 1 : undefined);
  if (!known)
    throw invalid(
      'The target allows no SQL of yours, so its branches cannot be counted. Give the scale with -s.',
    );
  return known;
}

async function measure(session: Session, run: PgbenchRun): Promise<number> {
  const { client, target, interruption, wording } = session;
  const start = await lookAtTables(session, run);
  if (start && start.status !== 'succeeded') return remarkOn({ ...start, cells: [] }, interruption, wording);
  const spec: Job = {
    ...{
      name: 'pgbench',
      targets: [target],
      ...run.job,
      workers: run.workers,
      warmup: 0,
      dataset: 'existing',
    },
    workloads: [{ use: 'tpcb', with: { scale: scaleOf(start, run), ...run.options } }],
  };
  if (run.dryRun) return printPlan(client, spec, run.json);
  if (!run.json) print(BANNER);

  const { events, reportInterval } = run.job;
  const newIntervals = intervalReader(client, reportInterval ?? 0);
  const onProgress = async (job: JobResult): Promise<void> => {
    if (reportInterval && hasBegun(job))
      for (const point of await newIntervals(job)) note(progressLine(point));
  };
  const attempt = (one: Job): Promise<JobResult> =>
    runJob(client, one, { signal: interruption.signal, onProgress });
  const job = await (events ? runUntimed(spec, attempt) : attempt(spec));
  const [cell] = job.cells;
  if (run.json) printJson(job);
  else if (cell) print(pgbenchReport(cell, run));
  if (cell && events && job.status === 'succeeded' && cell.events + Number(cell.errors.total) < events)
    note(`Warning: The run reached its limit of ${cell.seconds} s before its transactions.`);
  return remarkOn(job, interruption, wording);
}

async function pgbench(args: string[]): Promise<number> {
  const line = parseCommandLine(args, process.env);
  if (typeof line === 'string') {
    print(line === 'help' ? USAGE : BANNER);
    return EXIT.ok;
  }
  const wording = wordingOf(line.target);
  for (const remark of line.notes) note(remark);
  return withWording(
    wording,
    interruptibly((interruption) =>
      withClient(async (client) => {
        const session = {
          ...(await register(client, line.target, line.dryRun)),
          interruption,
          wording,
        };
        return line.command === 'run' ? measure(session, line) : initialize(session, line);
      }, 'job'),
    ),
  );
}

export const pgbenchCommand = pastedCommand(pgbench);
