import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { invalid, messageOf } from '../shared/base/errors.ts';
import { oneOf, shown } from '../shared/base/input/fields.ts';
import { validate } from '../shared/base/input/validate.ts';
import { FORMAT_NAMES } from '../shared/reports/formats.ts';
import { type ApiClient, jobPath } from './api-client.ts';

export interface ReportFile {
  format: string;
  path: string;
}

export const fetchReport = (client: ApiClient, id: string, format: string): Promise<string> =>
  client.request('GET', `${jobPath(id)}/report`, { query: { format }, isText: true });

function writing(path: string, write: () => void): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    write();
  } catch (error) {
    throw invalid(
      `${path} cannot be written (${(error as NodeJS.ErrnoException).code ?? messageOf(error)}).`,
    );
  }
}

export const saveReport = (path: string, text: string): void =>
  writing(path, () => writeFileSync(path, text));

/** Reads `--report FORMAT=FILE`. A mistake must show before the job has run, not after. */
export function parseReportFlags(values: string[] = []): ReportFile[] {
  return values.map((value) => {
    const [, format, path] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
    if (!path) throw invalid(`--report takes FORMAT=FILE, such as junit=report.xml, not ${shown(value)}.`);
    const file = { format: validate(oneOf(FORMAT_NAMES), format, 'The format of --report'), path };
    writing(path, () => {
      if (existsSync(path) && statSync(path).isDirectory()) throw new Error('it is a folder');
      accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    });
    return file;
  });
}

export async function saveReports(client: ApiClient, id: string, files: ReportFile[]): Promise<void> {
  for (const { format, path } of files) saveReport(path, await fetchReport(client, id, format));
}
