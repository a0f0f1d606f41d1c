// A stored cell becomes a whole one: with how it was measured, and with every field that results have gained since.

import { must } from '../../base/errors.ts';
import { formatDuration } from '../../base/text/format.ts';
import { isImported } from '../../contract/job-status.ts';
import type {
  CellWithVariables,
  Figures,
  GeneratorFigures,
  MeasuredWith,
  StoredCell,
} from '../../contract/result.ts';
import type { StoredDefinition } from '../../planning/job-plan.ts';
import { withOptionLabels } from '../../planning/option-labels.ts';

function measuredWith({ spec, targets }: StoredDefinition, cell: StoredCell): MeasuredWith {
  if (isImported(spec)) {
    const tool = spec.imported.find((run) => run.cell === cell.id)?.tool ?? 'another tool';
    const duration = formatDuration(Math.round(cell.seconds) * 1000 || Math.round(cell.seconds * 1000));
    return { tool, url: null, queryHash: null, duration, events: null, warmup: null, driver: null };
  }
  const target = must(
    targets?.find(({ name }) => name === cell.target),
    'the target of a cell',
  );
  const isHttp = target.protocol === 'http';
  return {
    tool: 'dbswarm',
    url: target.url,
    queryHash: isHttp && target.queryHash !== undefined ? (target.queryHash ?? '') : null,
    duration: spec.events ? null : spec.duration,
    events: spec.events,
    warmup: spec.warmup,
    driver: isHttp ? null : spec.driver,
  };
}

/** The same figures, with null for what an earlier release did not count. */
function withNewFigures<Part extends Figures & { generator?: GeneratorFigures }>(part: Part): Part {
  const generator = part.generator && {
    ...part.generator,
    longestPauseMs: part.generator.longestPauseMs ?? null,
    pausedMs: part.generator.pausedMs ?? null,
  };
  return { ...part, rows: part.rows ?? null, ...(generator && { generator }) };
}

export function completeCells(cells: StoredCell[], definition: StoredDefinition): CellWithVariables[] {
  const labelled = cells.every((cell) => cell.optionLabels) ? cells : withOptionLabels(cells);
  return labelled.map((cell) => ({
    ...withNewFigures(cell),
    measuredWith: measuredWith(definition, cell),
    tableChanges: cell.tableChanges ?? [],
    trials: cell.trials.map(withNewFigures),
    operations: cell.operations.map(withNewFigures),
  }));
}
