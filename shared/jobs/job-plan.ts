// Expands a job into variants, cells and an order of trials.

import { digest } from '../digest.ts';
import { invalid, must } from '../errors.ts';
import { optionLabelsOf } from '../results/cell-name.ts';
import type { Target } from '../targets/target.ts';
import { defaultOptions, workloadNamed } from '../workloads/catalog.ts';
import { type PlacedPlan, placeTables } from '../workloads/datasets.ts';
import type { Options } from '../workloads/workload.ts';
import { type HostProfile, workersFor } from './host-profile.ts';
import type { JobSpec } from './job-spec.ts';
import type { WorkloadEntry } from './workload-entry.ts';

/** All that is fixed when a job is submitted. */
export interface JobDefinition {
  spec: JobSpec;
  targets: Target[];
  host: HostProfile;
}

export interface Variant {
  index: number;
  /** Its place in the job's `workloads`. */
  entry: number;
  use: string;
  label: string;
  options: Options;
  /** The values that `vary` gave it. */
  varied: Options;
  optionLabels: Record<string, string>;
  plan: PlacedPlan;
  /** Equal for variants that use the same tables. */
  dataset: string;
}

export interface Cell {
  id: string;
  target: Target;
  variant: Variant;
  connections: number;
  rate: number | null;
  workers: number;
}

export interface JobPlan extends JobDefinition {
  variants: Variant[];
  cells: Cell[];
}

/** A step of a capacity search: the cell `from`, at a rate. */
export interface Probe {
  from: string;
  rate: number;
}

function combinations(vary: WorkloadEntry['vary']): Options[] {
  return Object.entries(vary).reduce<Options[]>(
    (sofar, [name, values]) =>
      sofar.flatMap((chosen) => values.map((value) => ({ ...chosen, [name]: value }))),
    [{}],
  );
}

function variantsOf({ spec, targets }: JobDefinition): Variant[] {
  const drafts = spec.workloads.flatMap(({ use, label = use, with: fixed, vary }, entry) =>
    combinations(vary).map((varied) => ({ entry, use, label, varied, options: { ...fixed, ...varied } })),
  );
  const setting = {
    connections: Math.max(...spec.connections),
    usesExistingTables: spec.dataset === 'existing',
  };
  const plans = drafts.map(({ use, options }) => workloadNamed(use).plan(options, setting));
  const labels = optionLabelsOf(drafts.map((draft) => ({ ...draft, workload: draft.label })));
  const databases = targets.flatMap((target) => (target.protocol === 'mysql' ? target.database : []));
  return placeTables(plans, !setting.usesExistingTables, databases).map((plan, index) => ({
    ...must(drafts[index], 'a variant'),
    index,
    optionLabels: labels[index] ?? {},
    plan,
    dataset: digest(plan.tables.map(({ name, definition }) => [name, definition])),
  }));
}

/** Leaves out options at their defaults, so that ids outlast a release that adds one. */
function identityOf({ use, options }: Variant): string {
  const defaults = defaultOptions(workloadNamed(use));
  const chosen = Object.entries(options)
    .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return digest([use, chosen], 32);
}

export const cellId = (
  target: string,
  workload: string,
  connections: number | null,
  rate: number | null,
): string => digest([target, workload, connections, rate]);

/** Cells come in report order: those that are compared with each other stand together, and probes follow their cell. */
export function planJob(definition: JobDefinition, probes: Probe[] = []): JobPlan {
  const { spec, targets, host } = definition;
  const variants = variantsOf(definition);
  const identities = variants.map(identityOf);
  const twin = variants.find(({ index }) => identities.indexOf(identities[index] ?? '') !== index);
  if (twin)
    throw invalid(`The job has ${twin.use} twice with the same options. Use repeats to run it again.`);

  const cells: Cell[] = [];
  for (const entry of spec.workloads.keys()) {
    for (const connections of spec.connections) {
      for (const rate of spec.rate ?? [null]) {
        const workers = workersFor(spec, host, connections, rate);
        for (const variant of variants.filter((candidate) => candidate.entry === entry)) {
          for (const target of targets) {
            const id = cellId(target.name, identities[variant.index] ?? '', connections, rate);
            cells.push({ id, target, variant, connections, rate, workers });
          }
        }
      }
    }
  }
  const plan = { ...definition, variants, cells };
  const probesOf = ({ id }: Cell): Cell[] =>
    probes.filter(({ from }) => from === id).map((probe) => probeCell(plan, probe));
  return { ...plan, cells: cells.flatMap((cell) => [cell, ...probesOf(cell)]) };
}

export function probeCell(plan: JobPlan, { from, rate }: Probe): Cell {
  const { target, variant, connections } = cellNamed(plan, from);
  const id = cellId(target.name, identityOf(variant), connections, rate);
  return {
    id,
    target,
    variant,
    connections,
    rate,
    workers: workersFor(plan.spec, plan.host, connections, rate),
  };
}

export const cellNamed = (plan: JobPlan, id: string): Cell =>
  must(
    plan.cells.find((cell) => cell.id === id),
    `cell ${id}`,
  );

/** Names a target's copy of a variant's tables. */
export const datasetKey = ({ target, variant }: Pick<Cell, 'target' | 'variant'>): string =>
  `${target.name}/${variant.dataset}`;

/** The datasets that a trial of this cell leaves unfit. Targets may share a database, so it is on all of them. */
export function wornBy(cell: Cell, { cells, spec }: JobPlan): string[] {
  if (spec.dataset === 'existing') return [];
  const worn = cell.variant.plan.tables.filter(({ wear }) => wear).map(({ name }) => name);
  return cells
    .filter(({ variant }) => variant.plan.tables.some(({ name }) => worn.includes(name)))
    .map(datasetKey);
}
