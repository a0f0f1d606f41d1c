// Expands a job into variants, cells and an order of trials.

import { digest } from '../base/digest.ts';
import { invalid, must } from '../base/errors.ts';
import type { JobSpec, Options, WorkloadEntry } from '../contract/job.ts';
import type { ImportSpec } from '../contract/job-status.ts';
import type { CellHeading } from '../contract/result.ts';
import type { Target } from '../contract/targets/target.ts';
import { defaultOptions, workloadNamed } from '../workloads/catalog.ts';
import { type PlacedPlan, placeTables } from '../workloads/datasets.ts';
import { workersFor } from './fleet.ts';
import type { HostProfile } from './host-profile.ts';
import { optionLabelsOf } from './option-labels.ts';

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

/** Leaves out options at their defaults, so that ids stay the same in a release that adds one. */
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
export function datasetsChangedBy(cell: Cell, { cells, spec }: JobPlan): string[] {
  if (spec.dataset === 'existing') return [];
  const changed = cell.variant.plan.tables.filter(({ resetPolicy }) => resetPolicy).map(({ name }) => name);
  return cells
    .filter(({ variant }) => variant.plan.tables.some(({ name }) => changed.includes(name)))
    .map(datasetKey);
}

/** An imported job has only its `spec`. */
export type StoredDefinition = Pick<Partial<JobDefinition>, 'targets' | 'host'> & {
  spec: JobSpec | ImportSpec;
};

/** A cell and its baseline must fit in an item each, so long values and users' files stand only in the spec. */
const MAX_OPTION_LENGTH = 4000;
const hashed = (value: unknown): string => `sha256:${digest(value)}`;
const mapValues = (object: object, change: (value: unknown, name: string) => unknown): Options =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));

function recorded(value: unknown, option: string): unknown {
  if (option === 'files' && value) return mapValues(value, hashed);
  return JSON.stringify(value ?? null).length > MAX_OPTION_LENGTH ? hashed(value) : (value ?? null);
}

export function headingOf({ id, target, variant, connections, rate }: Cell): CellHeading {
  const { label: workload, use, optionLabels } = variant;
  // An option that was left out is null. One that a cell lacks is unknown, as in an import, and matches any.
  const options = mapValues(workloadNamed(use).options.shape, (_, name) =>
    recorded(variant.options[name], name),
  );
  const varied = mapValues(variant.varied, recorded);
  return { id, target: target.name, workload, use, options, varied, optionLabels, connections, rate };
}
