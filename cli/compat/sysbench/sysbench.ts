import type { Job } from '../../../api/client/client.ts';
import { VERSION } from '../../../shared/base/version.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import { SCRIPTS } from '../../../shared/imports/sysbench-flags.ts';
import { intervalLine, sysbenchHeader, sysbenchSummary } from '../../../shared/reports/sysbench-report.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, interruptibly, note, print, printJson } from '../../process.ts';
import { withClient } from '../../service.ts';
import {
  hasBegun,
  intervalReader,
  pastedCommand,
  remarkOn,
  runJob,
  runUntimed,
  withWording,
} from '../pasted-job.ts';
import { register } from '../pasted-target.ts';
import { parseCommandLine } from './command-line.ts';
import { withConfigFiles } from './config-file.ts';
import { scriptHelp } from './script-help.ts';
import type { Session } from './session.ts';
import { cleanup, prepare, prewarm } from './table-commands.ts';
import { translate } from './translate.ts';
import { wordingOf } from './wording.ts';

const USAGE = `Usage: dbswarm sysbench [flags] SCRIPT prepare|prewarm|run|cleanup|help

Runs a command line of sysbench 0.4, 0.5, 1.0 or 1.1 as a job, and prints sysbench's report.

Scripts: ${SCRIPTS.slice(0, 5).join(', ')},
  ${SCRIPTS.slice(5, 10).join(', ')},
  ${SCRIPTS.slice(10).join(', ')}, oltp_common, tpcc.lua, 0.5's oltp.lua and those beside it, and 0.4's --test=oltp.
  "SCRIPT help" lists a script's own options.

Server:  --mysql-host --mysql-port --mysql-socket --mysql-user --mysql-password --mysql-db
         --mysql-ssl --mysql-ssl-ca
         --db-driver=pgsql --pgsql-host --pgsql-port --pgsql-user --pgsql-password --pgsql-db --pgsql-sslmode
Run:     --threads --time --events --rate --warmup-time --reconnect --rand-seed --config-file
Report:  --report-interval --percentile --histogram
dbswarm: --workers N, --target NAME (a registered target, in place of --mysql-*), --json, --dry-run`;

/** Prints the header when the load starts, and each interval as it closes. */
function livePrinter({ client, run }: Session): (job: JobResult) => Promise<void> {
  const newIntervals = intervalReader(client, Number(run.job.reportInterval));
  let hasHeader = false;
  return async (job) => {
    if (run.json || !hasBegun(job)) return;
    const threads = Number(run.job.connections);
    if (!hasHeader)
      print(
        sysbenchHeader(
          { threads, rate: run.job.rate as number, intervalSeconds: run.job.reportInterval as number },
          run.layout,
        ),
      );
    hasHeader = true;
    if (run.layout.hasIntervals)
      for (const point of await newIntervals(job)) print(intervalLine(point, threads, run.layout));
  };
}

const DUPLICATE_KEY = '1062';

async function measure(session: Session): Promise<number> {
  const { client, run, target, interruption, wording } = session;
  // 0.4 empties its table before it inserts. dbswarm may do that only to a table of its own.
  const startsEmpty = run.workload.with.mode === 'insert';
  const spec: Job = {
    ...run.job,
    targets: [target],
    workloads: [run.workload],
    dataset: startsEmpty ? 'reuse' : 'existing',
  };
  if (run.dryRun) return printPlan(client, spec, run.json);
  const attempt = (one: Job): Promise<JobResult> =>
    runJob(client, one, { signal: interruption.signal, onProgress: livePrinter(session) });

  let job = await (run.isUntimed ? runUntimed(spec, attempt) : attempt(spec));
  if (job.error?.code === 'foreign_table') {
    note('dbswarm did not create table sbtest, so it does not empty it first.');
    job = await attempt({ ...spec, dataset: 'existing', duration: job.spec.duration });
  }

  const [cell] = job.cells;
  if (run.json) printJson(job);
  else if (cell) print(sysbenchSummary(cell, run.layout));
  if (cell && run.isUntimed && cell.events + Number(cell.errors.total) < Number(run.job.events))
    note(`Warning: The run reached its limit of ${cell.seconds} s before its events.`);
  if (
    cell?.errors.byCode[DUPLICATE_KEY] &&
    cell.use === 'oltp_legacy' &&
    !run.workload.with.mysqlStorageEngine
  )
    note('If sbtest is MyISAM, add --mysql-table-engine=myisam. 0.4 asks the server, and dbswarm does not.');
  return remarkOn(job, interruption, wording);
}

async function sysbench(args: string[]): Promise<number> {
  const line = args.includes('--version') ? undefined : parseCommandLine(await withConfigFiles(args));
  if (!line) {
    print(args.includes('--version') ? `sysbench 1.0.20 (dbswarm ${VERSION})` : USAGE);
    return args.length ? EXIT.ok : EXIT.badInput;
  }
  if (line.command === 'help') {
    print(scriptHelp(line));
    return EXIT.ok;
  }
  const run = translate(line);
  const wording = wordingOf(run);
  const perform = { prepare, prewarm, cleanup, run: measure }[line.command];
  for (const remark of run.notes) note(remark);
  return withWording(
    wording,
    interruptibly((interruption) =>
      withClient(async (service) => {
        const { client, target } = await register(service, run.target, run.dryRun);
        const { shards = [] } =
          typeof run.target === 'string' ? await client.targets.get(target) : run.target;
        return perform({ client, run, target, servers: 1 + shards.length, interruption, wording });
      }, 'job'),
    ),
  );
}

export const sysbenchCommand = pastedCommand(sysbench);
