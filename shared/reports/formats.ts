import type { JobResult, SeriesPoint } from '../results/result.ts';
import { junitReport } from './junit-report.ts';
import { markdownReport } from './markdown-report.ts';
import { sysbenchReport } from './sysbench-report.ts';
import { textReport } from './text-report.ts';

export interface ReportFormat {
  contentType: string;
  /** The series can be large, so it is read only for a format that asks. */
  render(job: JobResult, loadSeries: () => Promise<SeriesPoint[]>): string | Promise<string>;
}

export const REPORT_FORMATS = {
  text: { contentType: 'text/plain', render: textReport },
  markdown: { contentType: 'text/markdown', render: markdownReport },
  json: { contentType: 'application/json', render: (job) => JSON.stringify(job) },
  junit: { contentType: 'application/xml', render: junitReport },
  sysbench: {
    contentType: 'text/plain',
    render: async (job, loadSeries) => sysbenchReport(job, await loadSeries()),
  },
} satisfies Record<string, ReportFormat>;

export type FormatName = keyof typeof REPORT_FORMATS;
export const FORMAT_NAMES = Object.keys(REPORT_FORMATS) as [FormatName, ...FormatName[]];
