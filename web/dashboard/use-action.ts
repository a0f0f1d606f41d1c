import { useState } from 'preact/hooks';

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
