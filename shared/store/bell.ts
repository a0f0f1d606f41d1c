import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** A job or a schedule has been deleted. */
export const DELETION = 'deletion';

/** A job's signals have changed, one of its tasks is ready or done, or it has left the queue. */
export type Topic = `${'signals' | 'tasks' | 'left'} ${string}` | typeof DELETION;

export interface Listening {
  /** Sleeps, but no longer than until a ring. One that came since the last sleep counts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  end(): void;
}

/** Tells whoever polls the store to look now. It is only a hint, and on AWS it reaches no other function. */
export class Bell {
  private readonly rings = new EventEmitter().setMaxListeners(0);

  /** `passOn` carries a ring to the host's other processes. */
  constructor(private readonly passOn?: (topic: Topic) => void) {}

  /** Whether every process hears it, so that polling can be slow. */
  get reachesAll(): boolean {
    return this.passOn !== undefined;
  }

  ring(topic: Topic): void {
    this.hear(topic);
    this.passOn?.(topic);
  }

  /** Takes a ring from another process. */
  hear(topic: Topic): void {
    this.rings.emit(topic);
  }

  /** Listen before looking, so that no ring falls between the look and the sleep. */
  listen(...topics: Topic[]): Listening {
    let rung = new AbortController();
    const onRing = (): void => rung.abort();
    for (const topic of topics) this.rings.on(topic, onRing);
    return {
      async sleep(ms, signal) {
        signal?.throwIfAborted();
        signal?.addEventListener('abort', onRing);
        await sleep(ms, undefined, { signal: rung.signal }).catch(() => {});
        signal?.removeEventListener('abort', onRing);
        rung = new AbortController();
        signal?.throwIfAborted();
      },
      end: () => {
        for (const topic of topics) this.rings.off(topic, onRing);
      },
    };
  }

  /** Looks until it finds something: at each ring, and every so often. */
  async until<Found>(
    topic: Topic,
    everyMs: number,
    signal: AbortSignal,
    look: () => Promise<Found | undefined>,
  ): Promise<Found> {
    const listening = this.listen(topic);
    try {
      for (; ; await listening.sleep(everyMs, signal)) {
        const found = await look();
        if (found !== undefined) return found;
      }
    } finally {
      listening.end();
    }
  }
}
