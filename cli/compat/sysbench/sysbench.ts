import { ApiError } from '../../../api/client/api-error.ts';
import type { Job } from '../../../api/client/client.ts';
import { failed } from '../../../shared/base/errors.ts';
import { VERSION } from '../../../shared/base/version.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import { LEGACY_SCRIPT, SCRIPTS } from '../../../shared/imports/sysbench-flags.ts';
import { intervalLine, sysbenchHeader, sysbenchSummary } from '../../../shared/reports/sysbench-report.ts';
import { workloadNamed } from '../../../shared/workloads/catalog.ts';
import type { TablePlan } from '../../../shared/workloads/plan.ts';
import { workloads } from '../../commands/workloads.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, type Interruption, interruptibly, note, print, printJson } from '../../process.ts';
import { readUserFile } from '../../read-file.ts';
import { registerBareUrl } from '../../register-url.ts';
import { type Service, withClient } from '../../service.ts';
import { pastedCommand, remarkOn, runJob } from '../pasted-job.ts';
import { parseCommandLine } from './command-line.ts';
import { type SysbenchRun, translate } from './translate.ts';

const USAGE = `Usage: dbswarm sysbench [flags] SCRIPT prepare|run|cleanup|help

Runs a sysbench 1.0 or 0.4 command line as a job, and prints sysbench's report.

Scripts: ${SCRIPTS.slice(0, 5).join(', ')},
  ${SCRIPTS.slice(5, 10).join(', ')},
  ${SCRIPTS.slice(10).join(', ')}, and 0.4's --test=oltp. "SCRIPT help" lists a script's own options.

Server:  --mysql-host --mysql-port --mysql-user --mysql-password --mysql-db --mysql-ssl --mysql-ssl-ca
Run:     --threads --time --events --rate --warmup-time --rand-seed
Report:  --report-interval --percentile --histogram
dbswarm: --workers N, --target NAME (a registered target, in place of --mysql-*), --json, --dry-run`;

interface Session {
  client: Service;
  run: SysbenchRun;
  target: string;
  interruption: Interruption;
}

async function register(client: Service, { target, dryRun }: SysbenchRun): Promise<string> {
  if (typeof target === 'string') return target;
  const { url, password, shards, tlsMode: mode, caFile } = target;
  const ca = caFile && (await readUserFile(caFile, 400_000));
  // As in sysbench, the command line alone says whether there is TLS.
  const tls = { mode: ca && mode === 'required' ? 'verify-ca' : mode, ca };
  return registerBareUrl(client, url, { more: { password, shards, tls }, isDryRun: dryRun });
}

function tablesOf({ workload, job }: SysbenchRun): TablePlan[] {
  const definition = workloadNamed(workload.use);
  return definition.plan(definition.options.parse(workload.with), { connections: Number(job.connections) })
    .tables;
}

async function prepare({ client, run, target, interruption }: Session): Promise<number> {
  // 0.4 fills its table whatever the mode.
  const workload =
    run.workload.use === 'oltp_nontrx'
      ? { ...run.workload, with: { ...run.workload.with, mode: 'select' } }
      : run.workload;
  const { name, connections, workers } = run.job;
  const spec = { name, targets: [target], workloads: [workload], connections, workers, loadOnly: true };
  if (run.dryRun) return printPlan(client, spec, run.json);
  const job = await runJob(client, spec, interruption);
  if (run.json) printJson(job);
  for (const table of job.status === 'succeeded' && !run.json ? tablesOf({ ...run, workload }) : []) {
    print(`Table '${table.name}' is ready, with ${table.rows} records.`);
  }
  return remarkOn(job, interruption);
}

async function cleanup({ client, run, target }: Session): Promise<number> {
  const table = tablesOf(run)
    .map(({ name }) => name)
    .join(',');
  if (run.dryRun) {
    print(`Would drop those of ${table} that dbswarm created. Nothing was dropped.`);
    return EXIT.ok;
  }
  const done = await client.targets.clean(target, { table });
  if (run.json) printJson(done);
  else for (const name of done.dropped) print(`Dropping table '${name}'...`);
  if (done.dropped.length === 0) note('There was no table to drop.');
  return EXIT.ok;
}

/** Prints the header when the load starts, and each interval as it closes. */
function livePrinter({ client, run }: Session): (job: JobResult) => Promise<void> {
  let hasBegun = false;
  let printedSeconds = 0;
  return async (job) => {
    if (run.json || !(job.cells.length || ['warmup', 'measuring'].includes(job.progress.phase))) return;
    const threads = Number(run.job.connections);
    if (!hasBegun)
      print(
        sysbenchHeader(
          { threads, rate: run.job.rate as number, intervalSeconds: run.job.reportInterval as number },
          run.layout,
        ),
      );
    hasBegun = true;
    if (!run.layout.hasIntervals) return;
    for (const point of await client.jobs.series(job.id)) {
      if (point.endSeconds <= printedSeconds || point.seconds < Number(run.job.reportInterval)) continue;
      printedSeconds = point.endSeconds;
      print(intervalLine(point, threads, run.layout));
    }
  };
}

async function measure(session: Session): Promise<number> {
  const { client, run, target, interruption } = session;
  // 0.4 empties its table before it inserts. dbswarm may do that only to a table of its own.
  const startsEmpty = run.workload.with.mode === 'insert';
  const spec: Job = {
    ...run.job,
    targets: [target],
    workloads: [run.workload],
    dataset: startsEmpty ? 'reuse' : 'existing',
  };
  if (run.dryRun) return printPlan(client, spec, run.json);
  const attempt = (change: Partial<Job>): Promise<JobResult> =>
    runJob(client, { ...spec, ...change }, { signal: interruption.signal, onProgress: livePrinter(session) });

  let job = await attempt({}).catch((error) => {
    // On AWS, a run that ends by its events must fit in one worker's life, which the default does.
    if (run.isUntimed && error instanceof ApiError && error.message.startsWith('With events'))
      return attempt({ duration: undefined });
    throw error;
  });
  if (job.error?.code === 'foreign_table') {
    note('dbswarm did not create table sbtest, so it does not empty it first.');
    job = await attempt({ dataset: 'existing', duration: job.spec.duration });
  }
  if (job.error?.code === 'missing_table')
    throw failed(
      'missing_table',
      job.error.message.replace(/Create it.*/, 'Run the same command with "prepare" first.'),
    );

  const [cell] = job.cells;
  if (run.json) printJson(job);
  else if (cell) print(sysbenchSummary(cell, run.layout));
  if (cell && run.isUntimed && cell.events + Number(cell.errors.total) < Number(run.job.events))
    note(`Warning: The run reached its limit of ${cell.seconds} s before its events.`);
  return remarkOn(job, interruption);
}

async function sysbench(args: string[]): Promise<number> {
  const line = args.includes('--version') ? undefined : parseCommandLine(args);
  if (!line) {
    print(args.includes('--version') ? `sysbench 1.0.20 (dbswarm ${VERSION})` : USAGE);
    return args.length ? EXIT.ok : EXIT.badInput;
  }
  if (line.command === 'help')
    return workloads(line.script === LEGACY_SCRIPT ? 'oltp_legacy' : line.script, {});
  const run = translate(line);
  const perform = { prepare, cleanup, run: measure }[line.command];
  for (const remark of run.notes) note(remark);
  return interruptibly((interruption) =>
    withClient(
      async (client) => perform({ client, run, target: await register(client, run), interruption }),
      'job',
    ),
  );
}

export const sysbenchCommand = pastedCommand(sysbench);
