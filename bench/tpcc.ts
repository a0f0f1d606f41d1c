// tpcc beside sysbench's tables and transactions, both run by dbswarm.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { printCpu, type Sums, takeTurns } from './interleaved.ts';
import { inPairs, printRatio } from './pairs.ts';
import { startDbswarm, startService } from './processes.ts';
import type { Rig } from './rig.ts';

const WAREHOUSES = 2;
const CONNECTIONS = 16;
/** By then V8 has compiled the paths of the rarer transactions too. */
const WARM_STATEMENTS = 250_000;
const TPCC = ['--workload=tpcc', `--set=warehouses=${WAREHOUSES}`];
const SIDES: [string, string] = ['oltp_read_write', 'tpcc'];

const targetIn = (rig: Rig, database: string): string =>
  `--target=${database}=${rig.url.replace(/bench$/, database)}?ssl-mode=disabled`;

/** Each runs on a host of its own, so that their CPU can be told apart. */
export async function tpccCpu(rig: Rig): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), 'dbswarm-bench-'));
  const service = await startService(home, 0, true);
  const flags = `--connections=${CONNECTIONS} --duration=1h --workers=1`;
  await rig.loadData();
  const run = ['run', targetIn(rig, 'tpcc'), ...TPCC];
  await startDbswarm(home, [...run, '--load-only'], true).done;
  const oltp = { job: rig.run('oltp_read_write', flags), host: rig.servicePid };
  const tpcc = {
    job: startDbswarm(home, [...run, '--warmup=0', ...flags.split(' ')], true),
    host: service.child.pid,
  };
  const pidsOf = ({ job, host }: typeof oltp) => [job.child.pid, host];
  let pairs: [Sums, Sums][];
  try {
    const warm = (await rig.status('Com_stmt_execute')) + 2 * WARM_STATEMENTS;
    while ((await rig.status('Com_stmt_execute')) < warm)
      await Promise.race([sleep(200), oltp.job.done, tpcc.job.done]);
    pairs = await takeTurns(rig, [pidsOf(oltp), pidsOf(tpcc)]);
  } finally {
    for (const { job } of [oltp, tpcc]) job.child.kill('SIGINT');
    await Promise.allSettled([oltp.job.done, tpcc.job.done]);
    service.child.kill();
    await Promise.allSettled([service.done]);
    rmSync(home, { recursive: true, force: true });
  }
  await rig.query('DROP DATABASE tpcc');
  console.log(`tpcc with ${WAREHOUSES} warehouses, ${CONNECTIONS} connections, in turns of half a second`);
  printCpu(SIDES, pairs);
  printRatio('statements a second', SIDES, pairs, ({ queries, ms }) => (1000 * queries) / ms);
}

/** As many rows of sbtest as take the bytes of tpcc's. */
const SBTEST_ROWS = 790_000;

export async function tpccLoading(rig: Rig): Promise<void> {
  const timed = async (workload: string[]) => {
    await rig.query('CREATE DATABASE loaded');
    const beganMs = performance.now();
    await rig.dbswarm(['run', targetIn(rig, 'loaded'), ...workload, '--load-only']).done;
    const seconds = (performance.now() - beganMs) / 1000;
    const tables = await rig.query(
      "SELECT table_name AS name, data_length AS bytes FROM information_schema.tables WHERE table_schema = 'loaded'",
    );
    let [rows, bytes] = [0, 0];
    for (const table of tables) {
      rows += (await rig.query(`SELECT COUNT(*) AS total FROM loaded.${table.name}`))[0]?.total;
      bytes += Number(table.bytes);
    }
    await rig.query('DROP DATABASE loaded');
    await sleep(2000);
    return { seconds, rows, megabytes: bytes / 1e6 };
  };
  const pairs = await inPairs(
    () => timed(['--workload=oltp_read_write', `--set=tableSize=${SBTEST_ROWS}`]),
    () => timed(TPCC),
  );
  console.log(`Loading ${WAREHOUSES} warehouses, and about as many bytes of sbtest, with their indexes`);
  const sides: [string, string] = ['sbtest', 'tpcc'];
  printRatio('MB of rows', sides, pairs, ({ megabytes }) => megabytes);
  printRatio('rows a second', sides, pairs, ({ rows, seconds }) => rows / seconds);
  printRatio('MB a second', sides, pairs, ({ megabytes, seconds }) => megabytes / seconds);
}
