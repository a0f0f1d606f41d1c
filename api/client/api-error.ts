/** Why a call failed. Its message is written for the user. */
export class ApiError extends Error {
  override readonly name = 'ApiError';

  constructor(
    /** Stable, for programs, such as `unknown_target` or `service_unreachable`. */
    readonly code: string,
    message: string,
    /** The HTTP status. Null if there was no answer. */
    readonly status: number | null = null,
    /** Where in the body the mistake is, such as `['workloads', 0, 'use']`. */
    readonly path: (string | number)[] | null = null,
  ) {
    super(message);
  }
}
