import type { ComponentChildren } from 'preact';
import type { Loaded } from './use-load.ts';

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
