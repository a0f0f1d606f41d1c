// A stored cell becomes a whole one: with how it was measured, and with every field that results have gained since.

import { must } from '../../base/errors.ts';
import { formatDuration } from '../../base/text/format.ts';
import { isImported } from '../../contract/job-status.ts';
import type { CellPairing } from '../../contract/pairings.ts';
import type {
  CellWithVariables,
  Figures,
  GeneratorFigures,
  MeasuredWith,
  StoredCell,
} from '../../contract/result.ts';
import { factsOf, protocolOf } from '../../contract/targets/protocols.ts';
import { drillText } from '../../planning/drill-spec.ts';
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

  const { library } = protocolOf(target);
  return {
    tool: 'dbswarm',
    url: target.url,
    queryHash: factsOf(target).queryHash,
    duration: spec.events ? null : spec.duration,
    events: spec.events,
    warmup: spec.warmup,
    driver: library ? (spec.driver === 'direct' ? 'direct' : library) : null,
    drill: drillText(spec),
  };
}

/** What a log does not give, and an earlier release may not have counted. */
export const UNKNOWN_GENERATOR: GeneratorFigures = {
  ...{ workers: null, cpuSeconds: null, startSkewMs: null, busy: null, latenessMs: null, roundTripMs: null },
  ...{ longestPauseMs: null, pausedMs: null, slowPaths: null },
};

export const UNPAIRED: CellPairing = {
  pairing: 'sequential',
  pairingReason: 'Each side ran by itself.',
  pairedWith: [],
  turnMs: null,
  sharesMachine: false,
};

function withNewFigures<Part extends Figures & { generator?: GeneratorFigures }>(part: Part): Part {
  const generator = part.generator && { generator: { ...UNKNOWN_GENERATOR, ...part.generator } };
  return { ...part, rows: part.rows ?? null, ...generator };
}

export function completeCells(cells: StoredCell[], definition: StoredDefinition): CellWithVariables[] {
  const labelled = cells.every((cell) => cell.optionLabels) ? cells : withOptionLabels(cells);
  return labelled.map((cell) => ({
    ...UNPAIRED,
    ...{
      stages: [],
      actions: [],
      outages: [],
      longestGapMs: null,
      ledger: null,
      replicaLagMs: null,
      connectMs: null,
    },
    ...{ invariants: [], shares: [], newOrdersPerMinute: null },
    ...withNewFigures(cell),
    setup: cell.setup ?? null,
    measuredWith: measuredWith(definition, cell),
    server: { ...cell.server, zone: cell.server.zone ?? null },
    tableChanges: cell.tableChanges ?? [],
    trials: cell.trials.map((trial) => ({ ...withNewFigures(trial), blocks: trial.blocks ?? null })),
    operations: cell.operations.map(withNewFigures),
  }));
}
