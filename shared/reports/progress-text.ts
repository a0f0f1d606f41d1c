// How far a job has come, for the terminal and the dashboard.

import { formatDuration } from '../base/text/format.ts';
import type { Progress } from '../contract/progress.ts';

/** In these phases `fraction` is of one load, which a job can have many of. */
export const isLoading = ({ phase }: Progress): boolean => phase === 'loading' || phase === 'indexing';

/** The share of the trials that is over. It never falls below `before`, though a job may repeat a trial or add some. */
export const trialShare = (progress: Progress, before: number): number =>
  Math.max(
    before,
    isLoading(progress) ? progress.trialsDone / (progress.trialsTotal || 1) : progress.fraction,
  );

export const secondsText = (seconds: number): string =>
  formatDuration(1000 * Math.max(Math.round(seconds), 0));

/** Empty where it is unknown. */
export function timeLeftText(progress: Progress): string {
  const { secondsLeft, phase } = progress;
  if (!secondsLeft || phase === 'cancelling') return '';
  const rounded = secondsLeft > 600 ? 60 * Math.round(secondsLeft / 60) : secondsLeft;
  return `about ${secondsText(rounded)} ${isLoading(progress) ? 'of trials to come' : 'left'}`;
}
