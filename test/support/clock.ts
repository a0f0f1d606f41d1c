import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './service.ts';

/** When a running job's measured window began, worked out from its progress. For a job of one trial. */
export async function windowStartOf(api: Api, id: string, seconds: number): Promise<number> {
  const guesses: number[] = [];
  while (guesses.length < 3) {
    const { progress } = await api.until(id, (job) => job.progress.phase === 'measuring');
    guesses.push(Date.now() - progress.fraction * seconds * 1000);
  }
  // A slow reply can only make it look later.
  return Math.min(...guesses);
}

export const sleepUntil = (atMs: number) => sleep(Math.max(0, atMs - Date.now()));
