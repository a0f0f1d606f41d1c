// The bounds that the state machine and its functions must agree on.

/** The longest that Lambda lets an invocation run. */
export const LAMBDA_LIFETIME_MS = 900_000;

/**
 * How long past its lease a job still counts as alive. Nothing renews a lease while Step Functions waits to
 * retry a throttled or waking function, so this exceeds all the waits of any one state. A job that has
 * really died is closed at once by the closer, which leaves the lease as a backstop.
 */
export const LEASE_GRACE_MS = 20 * 60_000;

/** So few that an execution stays under 25,000 history events even if every state uses all its retries. */
export const TURNS_PER_EXECUTION = 100;
