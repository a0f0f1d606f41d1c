import { ApiError } from '../../api/client/api-error.ts';
import type { Job } from '../../api/client/client.ts';
import { invalid } from '../../shared/base/errors.ts';
import { type ParsedDocument, parseDocument } from '../../shared/base/input/document.ts';
import { LIMITS } from '../../shared/contract/limits.ts';
import { withCsvFiles } from '../csv-inliner.ts';
import { EXIT } from '../exit-codes.ts';
import { type EndFlags, seeThrough, submitJob } from '../follow.ts';
import { type Interruption, interruptibly } from '../interruption.ts';
import { type JobFlags, jobFromFlags, parseTargetFlags, type TargetFlag } from '../job-from-flags.ts';
import { note, print, printJson } from '../output.ts';
import { printPlan } from '../pasted-job.ts';
import { nameOfFile, readUserFile } from '../read-file.ts';
import { nameForUrl, registerBareUrl, registerUrl } from '../register-url.ts';
import { parseReportFlags, type ReportFile } from '../report-files.ts';
import { type Service, withClient } from '../service.ts';

interface RunFlags extends JobFlags, EndFlags {
  dryRun?: boolean;
  detach?: boolean;
  report?: string[];
}

export async function run(path: string | undefined, flags: RunFlags): Promise<number> {
  const file = path
    ? parseDocument(await readUserFile(path, 2 * LIMITS.bodyBytes), nameOfFile(path))
    : undefined;
  const targets = parseTargetFlags(flags.target);
  const typed = jobFromFlags(file ? file.value : {}, flags, targets);
  const job = await withCsvFiles(typed, path);
  if (!file && !job.targets)
    throw invalid('Give a job file, or a target: --target mysql://user:password@host:3306/database');
  if (!file && !job.workloads)
    throw invalid('Give a workload, such as --workload oltp_read_write. "dbswarm workloads" lists them.');
  if (flags.report && flags.detach)
    throw invalid('--report needs the job to have ended. Give it to "dbswarm wait", or drop --detach.');
  const reports = parseReportFlags(flags.report);

  return interruptibly((interruption) =>
    withClient(
      async (client) => {
        if (targets.length) job.targets = await registerAll(client, targets, flags.dryRun);
        // The service checks it.
        return interruption.exitCode ?? start(client, job as Job, flags, reports, interruption);
      },
      flags.dryRun ? 'other' : 'job',
    ),
  ).catch((error) => {
    throw path && file ? withLine(error, path, file, typed) : error;
  });
}

/** Gives their names. */
async function registerAll(client: Service, targets: TargetFlag[], isDryRun = false): Promise<string[]> {
  const names = targets.map(({ name }) => name);
  for (const [index, { name, url }] of targets.entries()) {
    if (!url) continue;
    if (name === nameForUrl(url))
      names[index] = await registerBareUrl(client, url, { taken: names, isDryRun });
    else await registerUrl(client, name, url, { isDryRun });
  }
  return names;
}

async function start(
  client: Service,
  job: Job,
  flags: RunFlags,
  reports: ReportFile[],
  interruption: Interruption,
): Promise<number> {
  if (flags.dryRun) return printPlan(client, job, flags.json ?? false);
  const submitted = await submitJob(client, job, flags.detach);
  if (flags.detach && !interruption.exitCode) {
    if (flags.json) printJson(submitted);
    else print(submitted.id);
    return EXIT.ok;
  }

  note(`Job ${submitted.id}`);
  return seeThrough(client, submitted, interruption, flags, reports);
}

/** Points at the file's line, unless a flag replaced that part of it. */
function withLine(error: unknown, path: string, file: ParsedDocument, job: Record<string, unknown>): unknown {
  if (!(error instanceof ApiError) || !error.path) return error;
  const [key = ''] = error.path;
  const line =
    job[key] === (file.value as Record<string, unknown>)[key] ? file.lineOf(error.path) : undefined;
  return line ? invalid(`${nameOfFile(path)}, line ${line}: ${error.message}`) : error;
}
