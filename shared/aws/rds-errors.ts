import { DbswarmError, failed, messageOf } from '../base/errors.ts';
import { WORKERS_NEED } from './environment.ts';

/** Throws what a call to RDS's API threw, as a sentence with this code. */
export const explainedAs =
  (code: string) =>
  (error: unknown): never => {
    if (error instanceof DbswarmError) throw error;
    const isSilent = (error as Error).name === 'TimeoutError';
    throw failed(
      code,
      isSilent ? `Workers cannot reach RDS's API: ${WORKERS_NEED}` : `RDS refused: ${messageOf(error)}`,
    );
  };
