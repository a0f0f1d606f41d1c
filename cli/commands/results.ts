// Commands that work on stored results.

import type { ReportFormat } from '../../api/client/index.ts';
import { invalid } from '../../shared/base/errors.ts';
import { listed, printable } from '../../shared/base/text/format.ts';
import { LIMITS } from '../../shared/contract/limits.ts';
import { comparisonReport, textReport } from '../../shared/reports/text-report.ts';
import { EXIT } from '../exit-codes.ts';
import { pairs } from '../job-from-flags.ts';
import { print, printJson } from '../output.ts';
import { readUserFile } from '../read-file.ts';
import { saveReport } from '../report-files.ts';
import { withClient } from '../service.ts';

interface Flags {
  json?: boolean;
}

export async function report(
  id: string,
  { format, output }: { format: ReportFormat; output?: string },
): Promise<number> {
  const text = await withClient((client) => client.jobs.report(id, format));
  if (output) saveReport(output, text);
  else if (format.toLowerCase() === 'json') printJson(JSON.parse(text));
  else print(text.replace(/\n$/, ''));
  return EXIT.ok;
}

export async function compare(
  baseline: string,
  job: string,
  { last, json }: Flags & { last?: string },
): Promise<number> {
  if (job.includes('=')) throw invalid('The baseline comes first, as in "dbswarm compare branch=main ID".');
  const found = await withClient((client) => client.compare({ job, baseline, last }));
  if (json) printJson(found);
  else print(comparisonReport(found));
  return found.comparisons.length ? EXIT.ok : EXIT.couldNotMeasure;
}

export async function accept(id: string, { undo, json }: Flags & { undo?: boolean }): Promise<number> {
  const job = await withClient((client) => (undo ? client.jobs.unaccept(id) : client.jobs.accept(id)));
  const labels = printable(listed(Object.entries(job.labels).map((pair) => pair.join('='))));
  if (json) printJson(job);
  else if (undo) print(`Job ${job.id} is not accepted.`);
  else print(`Job ${job.id} is accepted. Baselines chosen by its labels (${labels}) now start from it.`);
  return EXIT.ok;
}

export async function importFiles(
  paths: string[],
  flags: Flags & { name?: string; label?: string[] },
): Promise<number> {
  const files = [];
  for (const path of new Set(paths)) {
    const text = await readUserFile(path, 2 * LIMITS.bodyBytes);
    files.push({ name: path === '-' ? 'stdin' : path, text });
  }
  const body = { name: flags.name, labels: Object.fromEntries(pairs('--label', flags.label)), files };
  if (Buffer.byteLength(JSON.stringify(body)) > LIMITS.bodyBytes)
    throw invalid(
      'The files are over the limit of 1 MiB in all. Import them in parts, or cut out their interval lines.',
    );
  const job = await withClient((client) => client.jobs.import(body));
  if (flags.json) printJson(job);
  else print(textReport(job));
  return EXIT.ok;
}
