import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

export interface Loaded<Value> {
  /** The last that arrived. It stays when a later try fails. */
  value?: Value;
  error?: Error;
  reload(): void;
}

const POLL_MS = 1000;
/** A slow reply is asked for less often, so that an open page is no load worth measuring. */
const IDLE_SHARE = 5;

/** Loads when `key` changes, and again for as long as `isLive` holds. What another key gave is never shown. */
export function useLoad<Value>(
  key: string,
  load: () => Promise<Value>,
  isLive: (value: Value) => boolean = () => false,
): Loaded<Value> {
  const [state, setState] = useState<{ key?: string; value?: Value; error?: Error }>({});
  const [tries, setTries] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout>;
    let value = state.key === key ? state.value : undefined;
    const turn = async (): Promise<void> => {
      const startMs = Date.now();
      let error: Error | undefined;
      try {
        if (!document.hidden || value === undefined) value = await load();
      } catch (thrown) {
        error = thrown as Error;
      }
      if (!isCurrent) return;
      setState({ key, value, error });
      const waitMs = Math.min(Math.max(POLL_MS, IDLE_SHARE * (Date.now() - startMs)), 10 * POLL_MS);
      if (value !== undefined && isLive(value)) timer = setTimeout(turn, waitMs);
    };
    turn();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, tries]);
  return { ...(state.key === key ? state : {}), reload: () => setTries((count) => count + 1) };
}

export function Problem({ error, retry }: { error: Error | undefined; retry?(): void }) {
  if (!error) return null;
  return (
    <p class="notice problem" role="alert">
      {error.message}{' '}
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </p>
  );
}

interface Props<Value> {
  what: string;
  loaded: Loaded<Value>;
  children(value: Value): ComponentChildren;
}

export function Loading<Value>({ what, loaded: { value, error, reload }, children }: Props<Value>) {
  return (
    <>
      <Problem error={error} retry={reload} />
      {value !== undefined && children(value)}
      {value === undefined && !error && (
        <p class="quiet" role="status" aria-busy="true">
          Loading {what}…
        </p>
      )}
    </>
  );
}

/** What a button sets off. A press while it is under way does nothing. */
export function useAction<Args extends unknown[]>(action: (...args: Args) => Promise<unknown>) {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  const run = (...args: Args): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    action(...args).then(
      () => setState({}),
      (error) => setState({ error }),
    );
  };
  return { ...state, run };
}
