// sysbench's commands that measure nothing: prepare, prewarm and cleanup.

import type { Job } from '../../../api/client/client.ts';
import { invalid } from '../../../shared/base/errors.ts';
import { LIMITS } from '../../../shared/contract/limits.ts';
import type { JobResult } from '../../../shared/contract/result.ts';
import { workloadNamed } from '../../../shared/workloads/catalog.ts';
import type { TablePlan } from '../../../shared/workloads/plan.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, note, print, printJson } from '../../process.ts';
import { remarkOn, runJob, runUntimed } from '../pasted-job.ts';
import type { Session } from './session.ts';
import type { SysbenchRun } from './translate.ts';

function tablesOf({ workload, job }: SysbenchRun): TablePlan[] {
  const definition = workloadNamed(workload.use);
  return definition.plan(definition.options.parse(workload.with), {
    dialect: 'mysql',
    connections: Number(job.connections),
  }).tables;
}

export async function prepare({
  client,
  run,
  target,
  servers,
  interruption,
  wording,
}: Session): Promise<number> {
  // 0.4 fills its table whatever the mode.
  const workload =
    run.workload.use === 'oltp_nontrx'
      ? { ...run.workload, with: { ...run.workload.with, mode: 'select' } }
      : run.workload;
  const { name, workers } = run.job;
  const connections = Math.max(Number(run.job.connections), servers);
  const spec = { name, targets: [target], workloads: [workload], connections, workers, loadOnly: true };
  if (run.dryRun) return printPlan(client, spec, run.json);
  const job = await runJob(client, spec, interruption);
  if (run.json) printJson(job);
  for (const table of job.status === 'succeeded' && !run.json ? tablesOf({ ...run, workload }) : []) {
    print(`Table '${table.name}' is ready, with ${table.rows} records.`);
  }
  return remarkOn(job, interruption, wording);
}

/** Three statements a table, within an operation's limit of steps. */
const TABLES_A_JOB = 300;

/** Reads each table's rows into the server's cache. One event on each server does it. */
function prewarmJob({ run, target, servers }: Session, tables: TablePlan[]): Job {
  const steps = tables.flatMap(({ name, rows }) => [
    `ANALYZE TABLE ${name}`,
    `SELECT AVG(id) FROM (SELECT * FROM ${name} FORCE KEY (${run.workload.with.secondary ? 'xid' : 'PRIMARY'}) LIMIT ${rows}) t`,
    `SELECT COUNT(*) FROM (SELECT * FROM ${name} WHERE k LIKE '%0%' LIMIT ${rows}) t`,
  ]);
  const session = ['tmp_table_size', 'max_heap_table_size'].map((name) => `SET ${name} = ${2 ** 31}`);
  return {
    name: run.job.name,
    targets: [target],
    workloads: [{ use: 'sql', with: { session, dbPsMode: 'disable', operations: { prewarm: { steps } } } }],
    dataset: 'existing',
    ...{ connections: servers, events: servers, workers: 1, warmup: 0, duration: LIMITS.intervals },
  };
}

export async function prewarm(session: Session): Promise<number> {
  const { client, run, interruption, wording } = session;
  if (run.script.family !== '1.0' || run.script.name === 'bulk_insert')
    throw invalid(
      `${run.script.name} has no prewarm command, as in sysbench. Add --warmup-time=SECONDS to run.`,
    );
  if ((await client.targets.get(session.target)).protocol === 'postgres')
    throw invalid('prewarm is for MySQL alone, as in sysbench. Add --warmup-time=SECONDS to run.');
  const left = [...tablesOf(run)];
  let job: JobResult;
  do {
    const tables = left.splice(0, TABLES_A_JOB);
    if (run.dryRun) return printPlan(client, prewarmJob(session, tables), run.json);
    for (const { name } of run.json ? [] : tables) print(`Prewarming table ${name}`);
    job = await runUntimed(prewarmJob(session, tables), (spec) => runJob(client, spec, interruption));
  } while (left.length && job.status === 'succeeded');
  if (run.json) printJson(job);
  // Its figures are no measurement, so their warnings say nothing.
  return remarkOn({ ...job, cells: [] }, interruption, wording);
}

export async function cleanup({ client, run, target }: Session): Promise<number> {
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
