import { ApiError } from '../api/client/api-error.ts';
import { DbswarmError } from '../shared/base/errors.ts';

export const EXIT = {
  ok: 0,
  couldNotMeasure: 1,
  badInput: 2,
  thresholdFailed: 3,
  inconclusive: 4,
  SIGINT: 130,
  SIGTERM: 143,
} as const;

/** Whether an error is the user's to mend, and not the service's or the target's. */
export function isBadInput(error: unknown): boolean {
  if (error instanceof DbswarmError) return error.kind !== 'failed' && error.kind !== 'busy';
  if (!(error instanceof ApiError) || error.code === 'not_dbswarm') return false;
  return error.code === 'bad_option' || [400, 401, 403, 404, 409, 413].includes(error.status ?? 0);
}
