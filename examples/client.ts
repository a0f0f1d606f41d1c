// Measures a registered target from a program, at two numbers of connections.
//   npx tsx client.ts SERVICE_URL TARGET, with the key in DBSWARM_API_KEY
import { ApiError, connect, type Job } from 'dbswarm';

// With @types/node, this line is not needed.
declare const process: { argv: string[]; env: Record<string, string | undefined>; exitCode: number };

const [url = '', target = ''] = process.argv.slice(2);
const client = connect({ url, apiKey: process.env.DBSWARM_API_KEY ?? '' });

const job: Job = {
  name: 'point-selects',
  targets: [target],
  workloads: [{ use: 'oltp_point_select', with: { tableSize: 1000 } }],
  connections: [1, 4],
  duration: '1s',
  warmup: 0,
  thresholds: ['errorRate < 1%'],
};

try {
  const result = await client.run(job, {
    // An abort cancels the job.
    signal: AbortSignal.timeout(600_000),
    onProgress: ({ progress }) => console.error(progress.message),
  });
  for (const cell of result.cells)
    console.log(`${cell.connections} connections: ${Math.round(cell.tps)} tps, p99 ${cell.latencyMs.p99} ms`);
  for (const { outcome, reason } of result.checks) if (outcome !== 'pass') console.log(reason);
  console.log(`Verdict: ${result.verdict ?? result.error?.message ?? result.status}`);
  if (result.verdict !== 'pass') process.exitCode = 1;
} catch (error) {
  if (!(error instanceof ApiError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 2;
}
