import { useState } from 'preact/hooks';
import type { Section } from '../../shared/reports/model/sections.ts';
import { Bars } from '../charts/bar-chart.tsx';
import { LatencyCurve } from '../charts/curve-chart.tsx';
import { ForestPlot } from '../charts/forest-plot.tsx';
import { GridChart } from '../charts/grid-chart.tsx';
import { LadderCharts } from '../charts/ladder-chart.tsx';
import { Choice } from '../parts/controls.tsx';
import { DataTable } from '../parts/data-table.tsx';
import { OverTime, type TimelineSource } from './over-time.tsx';

interface Props {
  section: Section;
  targets: string[];
  source: TimelineSource;
  /** Then what happened when matters more than any mean, so it comes first. */
  isDrill: boolean;
}

export function WorkloadSection({ section, targets, source, isDrill }: Props) {
  const { title, facts, unit, table, operations, evidence, bars, forest, ladders, knees, views } = section;
  const [ladderIndex, setLadderIndex] = useState(0);
  const [viewIndex, setViewIndex] = useState(
    Math.max(
      views.findIndex(({ isUnsteady }) => isUnsteady),
      0,
    ),
  );
  const [ladder, view] = [ladders[ladderIndex], views[viewIndex]];
  const more = Object.entries({ 'By operation': operations, 'Server evidence': evidence });
  const overTime = (
    <>
      <div class="controls">
        <Choice
          label="Time and percentiles at"
          options={views.map(({ name, isUnsteady }) => name + (isUnsteady ? ' (unsteady)' : ''))}
          chosen={viewIndex}
          onChoose={setViewIndex}
        />
      </div>
      {view && <OverTime key={viewIndex} view={view} unit={unit} source={source} />}
    </>
  );

  return (
    <section class="workload">
      <h2>
        {title} <small>{facts}</small>
      </h2>
      <DataTable label={`Figures of ${title}`} table={table} targets={targets} />
      {more.map(
        ([name, part]) =>
          part && (
            <details key={name}>
              <summary>{name}</summary>
              <DataTable label={`${name}, ${title}`} table={part} targets={targets} />
            </details>
          ),
      )}
      {isDrill && overTime}
      {section.grids.map((grid) => (
        <GridChart key={grid.name} grid={grid} />
      ))}
      <div class="pair">
        {bars.map((chart) => (
          <Bars key={chart.title + chart.unit} chart={chart} />
        ))}
      </div>
      {forest && <ForestPlot forest={forest} />}
      <div class="controls">
        <Choice
          label="Ladder"
          options={ladders.map(({ against, name }) => `against ${against}${name && `, ${name}`}`)}
          chosen={ladderIndex}
          onChoose={setLadderIndex}
        />
      </div>
      {ladder && <LadderCharts ladder={ladder} unit={unit} />}
      {knees.map((knee) => (
        <p key={knee}>{knee}</p>
      ))}
      {!isDrill && overTime}
      {view && <LatencyCurve view={view} />}
    </section>
  );
}
