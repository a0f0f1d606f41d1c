/** The SDK waits for ever unless told both of these, and in a closed VPC no refusal comes back. */
export const withTimeout = (requestTimeout: number, maxAttempts = 3) => ({
  maxAttempts,
  requestHandler: { connectionTimeout: 3000, requestTimeout, throwOnRequestTimeout: true },
});
