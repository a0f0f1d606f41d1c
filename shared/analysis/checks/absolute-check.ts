// Holds a figure against a fixed limit.

import type { Check } from '../../contract/findings.ts';
import { formatMetric } from '../../contract/metrics.ts';
import { type Condition, type Over, satisfies } from '../../contract/threshold.ts';

export interface Finding
  extends Pick<Check, 'outcome' | 'reason'>,
    Partial<Pick<Check, 'ratio' | 'bounds' | 'repeatsNeeded'>> {
  /** Another trial could settle it. */
  isOpen?: boolean;
}

export function absoluteFinding(observed: number | null, condition: Condition, over: Over): Finding {
  const { metric } = condition;
  if (observed === null) return { outcome: 'inconclusive', reason: `There are no samples of ${metric}.` };
  const reason = `${metric} is ${formatMetric(metric, observed)}${over === 'all' ? '' : ' in the worst interval'}.`;
  return { outcome: satisfies(observed, condition) ? 'pass' : 'fail', reason };
}
