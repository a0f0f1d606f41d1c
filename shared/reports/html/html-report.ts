// One file that holds its data, its styles and the script that draws it.

import { VERSION } from '../../base/version.ts';
import type { JobResult } from '../../contract/result.ts';
import { boundedSeries, type LoadSeries } from '../bounded-series.ts';
import { type ReportModel, reportModel } from '../model/report-model.ts';
import { type Timeline, timelinesOf } from '../model/timeline.ts';
import { script, style } from './bundle.js';
import { pageHtml } from './page.ts';

export interface ReportData {
  model: ReportModel;
  timelines: Timeline[];
  version: string;
}

export async function htmlReport(job: JobResult, loadSeries: LoadSeries): Promise<string> {
  const model = reportModel(job);
  const timelines = timelinesOf(await boundedSeries(job, loadSeries));
  const sentences = [...model.checks.items, ...model.findings.items]
    .slice(0, 30)
    .map(({ tag, text }) => (tag ? `${tag}: ${text}` : text));
  return pageHtml({
    title: `${model.name}: ${model.outcome}`,
    script,
    style,
    fallback: [
      ...model.notices,
      ...model.nextSteps,
      ...model.acceptance,
      ...sentences,
      ...model.warnings,
      'For the tables and charts, open this file in a browser that runs scripts.',
    ],
    data: { model, timelines, version: VERSION } satisfies ReportData,
  });
}
