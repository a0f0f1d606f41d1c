// The CDK's default retrier leaves out throttles and waking functions. The waits of one state's retriers
// must add up to less than LEASE_GRACE_MS.
import { Duration } from 'aws-cdk-lib';
import { JitterType, type RetryProps } from 'aws-cdk-lib/aws-stepfunctions';

const retrier = (errors: string[], maxAttempts: number, firstSeconds: number, mostSeconds: number) => ({
  errors,
  maxAttempts,
  interval: Duration.seconds(firstSeconds),
  backoffRate: 2,
  maxDelay: Duration.seconds(mostSeconds),
});

/** Another job's fleet may be holding the account's concurrency. Jitter keeps a fleet from returning as one. */
const THROTTLED: RetryProps = {
  ...retrier(['Lambda.TooManyRequestsException', 'Lambda.EC2ThrottledException'], 20, 1, 20),
  jitterStrategy: JitterType.FULL,
};

/** A VPC function that has been idle for 14 days takes minutes to get its network back. */
const WAKING = retrier(['Lambda.ResourceNotReadyException', 'Lambda.ResourceConflictException'], 22, 2, 30);

/** The invocation may have run all the same. A worker's second delivery finds the first one's claim. */
const SERVICE_FAULT = retrier(
  [
    'Lambda.ServiceException',
    'Lambda.AWSLambdaException',
    'Lambda.SdkClientException',
    'Lambda.ClientExecutionTimeoutException',
  ],
  5,
  1,
  10,
);

/** A worker that crashed is not invoked again: its trial is void, and the coordinator repeats it whole. */
export const WORKER_RETRIERS: RetryProps[] = [THROTTLED, WAKING, SERVICE_FAULT];

/** The other functions change nothing when called twice, so a crash is worth another try too. */
export const CONTROL_RETRIERS: RetryProps[] = [THROTTLED, SERVICE_FAULT, retrier(['States.ALL'], 3, 1, 10)];
