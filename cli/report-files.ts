import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ReportFormat } from '../api/client/index.ts';
import { invalid, messageOf } from '../shared/base/errors.ts';
import { shown, validate } from '../shared/base/input/fields.ts';
import { reportFormat } from '../shared/contract/routes.ts';
import type { Service } from './service.ts';

export interface ReportFile {
  format: ReportFormat;
  path: string;
}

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

/** For a file that holds real data. */
export const savePrivately = (path: string, text: string): void =>
  writing(path, () => writeFileSync(path, text, { mode: 0o600 }));

/** Reads `--report FORMAT=FILE`. A mistake must show before the job has run, not after. */
export function parseReportFlags(values: string[] = []): ReportFile[] {
  return values.map((value) => {
    const [, format, path] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
    if (!path) throw invalid(`--report takes FORMAT=FILE, such as junit=report.xml, not ${shown(value)}.`);
    const file = { format: validate(reportFormat, format, 'The format of --report'), path };
    writing(path, () => {
      if (existsSync(path) && statSync(path).isDirectory()) throw new Error('it is a folder');
      accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
    });
    return file;
  });
}

export async function saveReports(client: Service, id: string, files: ReportFile[]): Promise<void> {
  for (const { format, path } of files) saveReport(path, await client.jobs.report(id, format));
}
