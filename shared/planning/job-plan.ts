// Expands a job into variants and cells.

import { digest } from '../base/digest.ts';
import { invalid, must } from '../base/errors.ts';
import { groupBy } from '../base/group-by.ts';
import type { JobSpec, Options } from '../contract/job.ts';
import type { ImportSpec } from '../contract/job-status.ts';
import type { CellHeading } from '../contract/result.ts';
import { factsOf } from '../contract/targets/protocols.ts';
import { defaultOptions, workloadNamed } from '../workloads/catalog.ts';
import { placeTables } from '../workloads/datasets.ts';
import type { FactorName, Levels, Variant } from './factors.ts';
import { ALL_FACTORS, COMPARED_FACTORS, FACTORS, LOAD_FACTORS } from './factors.ts';
import type { JobDefinition } from './fleet.ts';
import { workersFor } from './fleet.ts';
import { optionLabelsOf } from './option-labels.ts';
import type { Pairing } from './pairing.ts';
import { pairingsOf } from './pairing.ts';
import type { PairingFacts } from './pairing-rules.ts';

export interface Cell extends Levels {
  id: string;
  workers: number;
  pairing: Pairing;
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

/** One object for each choice of a value from every list. The last list changes fastest. */
const combinations = (lists: [string, unknown[]][]): Options[] =>
  lists.reduce<Options[]>(
    (sofar, [name, values]) =>
      sofar.flatMap((chosen) => values.map((value) => ({ ...chosen, [name]: value }))),
    [{}],
  );

function variantsOf({ spec, targets }: JobDefinition): Variant[] {
  const drafts = spec.workloads.flatMap(({ use, label = use, with: fixed, vary }, entry) =>
    combinations(Object.entries(vary)).map((varied) => ({
      entry,
      use,
      label,
      varied,
      options: { ...fixed, ...varied },
    })),
  );
  const setting = {
    connections: Math.max(...spec.connections),
    usesExistingTables: spec.dataset === 'existing',
  };
  const plans = drafts.map(({ use, options }) => workloadNamed(use).plan(options, setting));
  const labels = optionLabelsOf(drafts.map((draft) => ({ ...draft, workload: draft.label })));
  const databases = targets.flatMap((target) => factsOf(target).databases);
  return placeTables(plans, !setting.usesExistingTables, databases).map((plan, index) => {
    const { entry, use, label, varied, options } = must(drafts[index], 'a variant');
    // An option that was left out is null. One that a cell lacks is unknown, as in an import, and matches any.
    const all = mapValues(workloadNamed(use).options.shape, (_, name) => recorded(options[name], name));
    const heading = {
      workload: label,
      use,
      options: all,
      varied: mapValues(varied, recorded),
      optionLabels: labels[index] ?? {},
    };
    const dataset = digest(plan.tables.map(({ name, definition }) => [name, definition]));
    return { index, entry, use, label, identity: identityOf(use, options), heading, plan, dataset };
  });
}

/** Leaves out options at their defaults, so that ids stay the same in a release that adds one. */
function identityOf(use: string, options: Options): string {
  const defaults = defaultOptions(workloadNamed(use));
  const chosen = Object.entries(options)
    .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return digest([use, chosen], 32);
}

const idOf = <Name extends FactorName>(levels: Levels, name: Name): unknown =>
  FACTORS[name].idOf(levels[name]);

const cellIdOf = (levels: Levels): string =>
  digest(ALL_FACTORS.map((name) => idOf(levels, name)).filter((part) => part !== undefined));

/** Equal for the cells that are compared with each other. */
export const loadKeyOf = (levels: Levels): string =>
  JSON.stringify([levels.variant.entry, ...LOAD_FACTORS.map((name) => idOf(levels, name))]);

function cellsAt(group: Levels[], job: JobDefinition, facts: PairingFacts): Cell[] {
  const sides = group.map((levels) => ({ ...levels, id: cellIdOf(levels) }));
  const pairings = pairingsOf(job, sides, facts);
  return sides.map((side) => {
    const pairing = must(
      pairings.find(({ cells }) => cells.includes(side.id)),
      'a pairing',
    );
    return { ...side, pairing, workers: workersFor(job, side, pairing) };
  });
}

/** Cells come in report order: those that are compared with each other stand together, and probes follow their cell. */
export function planJob(definition: JobDefinition, probes: Probe[] = [], facts: PairingFacts = {}): JobPlan {
  const variants = variantsOf(definition);
  const [, twin] = groupBy(variants, ({ identity }) => identity).find((alike) => alike.length > 1) ?? [];
  if (twin)
    throw invalid(`The job has ${twin.use} twice with the same options. Use repeats to run it again.`);

  const order = [...LOAD_FACTORS, ...COMPARED_FACTORS.toReversed()];
  const all = groupBy(variants, ({ entry }) => String(entry)).flatMap((own) =>
    combinations(order.map((name) => [name, FACTORS[name].levelsIn({ ...definition, variants: own })])),
  );
  const cells = groupBy(all as unknown as Levels[], loadKeyOf).flatMap((group) =>
    cellsAt(group, definition, facts),
  );
  const plan = { ...definition, variants, cells };
  const probesOf = ({ id }: Cell): Cell[] =>
    probes.filter(({ from }) => from === id).map((probe) => probeCell(plan, probe));
  return { ...plan, cells: cells.flatMap((cell) => [cell, ...probesOf(cell)]) };
}

export function probeCell(plan: JobPlan, { from, rate }: Probe): Cell {
  const origin = cellNamed(plan, from);
  const cell = must(cellsAt([{ ...origin, rate }], plan, {})[0], 'a cell');
  return { ...cell, pairing: { ...cell.pairing, reason: origin.pairing.reason } };
}

/** The cells that each trial of this one loads, itself included. */
export const sidesWith = (plan: JobPlan, id: string): Cell[] =>
  cellNamed(plan, id).pairing.cells.map((side) => cellNamed(plan, side));

export function cellNamed({ cells }: JobPlan, id: string): Cell {
  const found = cells.find((cell) => cell.id === id);
  return must(found, `cell ${id}`);
}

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
export type StoredDefinition = Omit<Partial<JobDefinition>, 'spec'> & {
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

export function headingOf(cell: Cell): CellHeading {
  const partOf = <Name extends FactorName>(name: Name) => FACTORS[name].headingOf((cell as Levels)[name]);
  return Object.assign({ id: cell.id }, ...ALL_FACTORS.map(partOf));
}
