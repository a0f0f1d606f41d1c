import { EXIT } from './exit-codes.ts';

export interface Interruption {
  signal: AbortSignal;
  /** Set once a signal has come. */
  exitCode: number | undefined;
}

/** npm passes on a Ctrl-C that the terminal has already delivered, so one press can arrive twice. */
const SAME_PRESS_MS = 1000;

/** Turns the first SIGINT or SIGTERM into a request to wind down. A later one exits at once. */
export async function interruptibly<Result>(
  use: (interruption: Interruption) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const interruption: Interruption = { signal: controller.signal, exitCode: undefined };
  let firstAtMs = Infinity;
  const onSignal = (name: 'SIGINT' | 'SIGTERM'): void => {
    if (Date.now() - firstAtMs > SAME_PRESS_MS) process.exit(EXIT[name]);
    firstAtMs = Math.min(firstAtMs, Date.now());
    interruption.exitCode ??= EXIT[name];
    controller.abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  try {
    return await use(interruption);
  } finally {
    process.off('SIGINT', onSignal).off('SIGTERM', onSignal);
  }
}
