import { invalid } from '../../shared/errors.ts';
import { type ParsedDocument, parseDocument } from '../../shared/input/document.ts';
import type { DryRun } from '../../shared/jobs/dry-run.ts';
import { LIMITS } from '../../shared/limits.ts';
import { planReport } from '../../shared/reports/plan-report.ts';
import { type ApiClient, ApiError, withClient } from '../api-client.ts';
import { EXIT } from '../exit-codes.ts';
import { conclude, follow, submitJob } from '../follow.ts';
import { type Interruption, interruptibly } from '../interruption.ts';
import { type JobFlags, jobFromFlags, parseTargetFlags } from '../job-from-flags.ts';
import { note, print, printJson } from '../output.ts';
import { nameOfFile, readUserFile } from '../read-file.ts';
import { registerUrl } from '../register-url.ts';

interface RunFlags extends JobFlags {
  dryRun?: boolean;
  detach?: boolean;
  json?: boolean;
}

export async function run(path: string | undefined, flags: RunFlags): Promise<number> {
  const file = path
    ? parseDocument(await readUserFile(path, 2 * LIMITS.bodyBytes), nameOfFile(path))
    : undefined;
  const targets = parseTargetFlags(flags.target);
  const job = jobFromFlags(file ? file.value : {}, flags, targets);
  if (!file && !job.targets)
    throw invalid('Give a job file, or a target: --target mysql://user:password@host:3306/database');
  if (!file && !job.workloads)
    throw invalid('Give a workload, such as --workload oltp_read_write. "dbswarm workloads" lists them.');

  return interruptibly((interruption) =>
    withClient(async (client) => {
      for (const { name, url } of targets) if (url) await registerUrl(client, name, url);
      return interruption.exitCode ?? start(client, job, flags, interruption);
    }),
  ).catch((error) => {
    throw path && file ? withLine(error, path, file, job) : error;
  });
}

async function start(
  client: ApiClient,
  job: object,
  flags: RunFlags,
  interruption: Interruption,
): Promise<number> {
  if (flags.dryRun) {
    const plan = await client.request<DryRun>('POST', '/jobs', {
      body: job,
      query: { dryRun: 'true' },
      isRepeatable: true,
    });
    if (flags.json) printJson(plan);
    else print(planReport(plan));
    return EXIT.ok;
  }
  const submitted = await submitJob(client, job);
  if (flags.detach && !interruption.exitCode) {
    if (flags.json) printJson(submitted);
    else print(submitted.id);
    return EXIT.ok;
  }
  client.service.own?.(submitted.id);
  note(`Job ${submitted.id}`);
  return conclude(await follow(client, submitted, interruption), interruption, flags);
}

/** Points at the file's line, unless a flag replaced that part of it. */
function withLine(error: unknown, path: string, file: ParsedDocument, job: Record<string, unknown>): unknown {
  if (!(error instanceof ApiError) || !error.path) return error;
  const [key = ''] = error.path;
  const line =
    job[key] === (file.value as Record<string, unknown>)[key] ? file.lineOf(error.path) : undefined;
  return line ? invalid(`${nameOfFile(path)}, line ${line}: ${error.message}`) : error;
}
