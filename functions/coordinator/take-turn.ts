import { executionName, type Position, TURNS_PER_EXECUTION, type Turn } from '../../shared/aws/executions.ts';
import type { Store } from '../../shared/store/store.ts';
import { coordinate } from './coordinator.ts';

/** The coordinator's instruction, or a move to a fresh execution before this one's history fills. */
export async function takeTurn({ jobId, part, turn }: Position, store: Store): Promise<Turn> {
  if (turn < TURNS_PER_EXECUTION) return { ...(await coordinate({ jobId }, store)), part, turn: turn + 1 };
  const input = { jobId, part: part + 1, turn: 0 };
  return { action: 'continue', name: executionName(input), input };
}
