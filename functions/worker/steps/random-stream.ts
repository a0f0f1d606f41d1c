// Trials that shared a stream on the same data would find their rows cached, their updates made and their keys taken.

import { must } from '../../../shared/base/errors.ts';
import { addressOf } from '../../../shared/contract/targets/address.ts';
import { factsOf } from '../../../shared/contract/targets/protocols.ts';
import type { Address, Target } from '../../../shared/contract/targets/target.ts';
import { type Cell, cellNamed } from '../../../shared/planning/job-plan.ts';
import type { SliceLoad } from '../engine/engine-messages.ts';
import type { TaskContext } from './task-context.ts';

const serverOf = (address: Address): string =>
  addressOf(address)
    .toLowerCase()
    .replace(/^(localhost|\[::1\]):/, '127.0.0.1:');

/** Targets that have one of these in common share their data, under any user or path. */
function dataOf(target: Target): string[] {
  const places = factsOf(target).servers.map((server) => `${serverOf(server)}/${server.database ?? ''}`);
  return target.group ? [...places, `group ${target.group}`] : places;
}

/** Above the turn of every earlier cell on its data. Cells on separate data do share turns, and so streams. */
function turnOf(cell: Cell, cells: Cell[]): number {
  const nextTurns = new Map<string, number>();
  let turn = 0;
  for (const { target } of cells.slice(0, cells.indexOf(cell) + 1)) {
    const places = dataOf(target);
    turn = Math.max(...places.map((place) => nextTurns.get(place) ?? 0));
    for (const place of places) nextTurns.set(place, turn + 1);
  }
  return turn;
}

/** Names the random stream of one segment of a trial. */
export function streamOfTrial(
  { plan, step, runState }: Pick<TaskContext<'trial'>, 'plan' | 'step' | 'runState'>,
  segmentIndex: number,
): SliceLoad['stream'] {
  const cell = cellNamed(plan, step.cell);
  // The steps of a capacity search are inserted after its first cell as it goes, so their places shift.
  const planned = plan.cells.filter(({ rate }) => !plan.spec.capacity || rate === null);
  const origin = must(
    plan.cells.slice(0, plan.cells.indexOf(cell) + 1).findLast((earlier) => planned.includes(earlier)),
    'the cell that a search starts from',
  );
  return [
    plan.spec.seed,
    step.repeat,
    turnOf(origin, planned),
    segmentIndex,
    ...(origin === cell ? [] : [`rate ${cell.rate}`]),
    ...(runState.voidedBy?.kind === 'trial' ? [`rerun ${step.number}`] : []),
  ];
}
