// The layout that the HTML file and a job's page in the dashboard share.
import type { ComponentChildren } from 'preact';
import type { ReportModel } from '../../shared/reports/model/report-model.ts';
import { DataTable, Scroller } from '../parts/data-table.tsx';
import { StatementList, Tag, Warnings } from '../parts/statement-list.tsx';
import { timeText } from '../parts/time-text.ts';
import type { TimelineSource } from './over-time.tsx';
import { WorkloadSection } from './workload-section.tsx';

interface Props {
  model: ReportModel;
  source: TimelineSource;
  /** It goes under the heading. */
  children?: ComponentChildren;
}

export function Report({ model, source, children }: Props) {
  const { targets, sections, method, servers, settings, jobFile } = model;
  const labels = Object.entries(model.labels).map(([name, value]) => `${name}=${value}`);
  return (
    <article>
      <h1>
        {model.name} <Tag tone={model.tone} text={model.outcome} />
      </h1>
      <p class="quiet">{[`Job ${model.id}`, timeText(model.createdAt), ...labels].join(' · ')}</p>
      {children}
      {model.notices.length > 0 && (
        <p class={model.tone === 'failed' ? 'notice problem' : 'notice'}>{model.notices.join(' ')}</p>
      )}
      {model.nextSteps.map((step) => (
        <p key={step} class="notice">
          <b>Next:</b> {step}
        </p>
      ))}
      {model.acceptance.length > 0 && <p class="notice">{model.acceptance}</p>}
      <StatementList title="Differences" statements={model.differences} notes={model.coverage} />
      <StatementList title="Setups" statements={model.winners} notes={model.dropped} />
      {model.setups && <DataTable label="Setups" table={model.setups} />}
      <StatementList title="Checks" statements={model.checks} />
      <StatementList title="During the trials" statements={model.drill} />
      <StatementList title="The workload's own checks" statements={model.selfChecks} tablesAs="Shares" />
      <StatementList title="Findings" statements={model.findings} />
      <Warnings warnings={model.warnings} />
      {sections.map((section, index) => (
        <WorkloadSection
          key={index}
          section={section}
          targets={targets}
          source={source}
          isDrill={model.drill.total > 0}
        />
      ))}
      {method && (
        <section>
          <h2>Set-up</h2>
          <p>{method} A dash is unknown or does not apply.</p>
          {servers && <DataTable label="Servers" table={servers} targets={targets} />}
        </section>
      )}
      {settings && (
        <section>
          <h2>Settings that differ</h2>
          <DataTable label="Settings that differ" table={settings} />
        </section>
      )}
      {jobFile && (
        <section>
          <h2>Job file</h2>
          <p>
            To repeat the run, save this as <code>job.yaml</code> and run <code>dbswarm run job.yaml</code>.
          </p>
          <Scroller label="Job file">
            <pre class="file">{jobFile}</pre>
          </Scroller>
        </section>
      )}
    </article>
  );
}

// Paper cannot be unfolded.
addEventListener('beforeprint', () => {
  const closed = [...document.querySelectorAll('details')].filter(({ open }) => !open);
  const setOpen = (open: boolean): void => {
    for (const details of closed) details.open = open;
  };
  setOpen(true);
  addEventListener('afterprint', () => setOpen(false), { once: true });
});
