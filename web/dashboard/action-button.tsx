import { Problem, useAction } from '../parts/loading.tsx';

interface Props {
  text: string;
  /** What it acts on, where a page has several such buttons. */
  of?: string;
  /** Asked first. */
  question?: string;
  action(): Promise<unknown>;
  onDone?(): void;
}

export function ActionButton({ text, of, question, action, onDone }: Props) {
  const { run, isBusy, error } = useAction(async () => {
    if (question && !confirm(question)) return;
    await action();
    onDone?.();
  }, `"${text}" failed.`);
  return (
    <>
      <button type="button" aria-label={of && `${text} ${of}`} onClick={run}>
        {text}
        {isBusy && '…'}
      </button>
      <Problem error={error} />
    </>
  );
}
