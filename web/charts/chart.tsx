import { useLayoutEffect, useRef } from 'preact/hooks';

/** A large job has hundreds of charts. They are drawn one a turn, so that its text shows at once. */
const waiting = new Set<() => void>();

function drawNext(): void {
  const [next] = waiting;
  next?.();
}

addEventListener('beforeprint', () => {
  for (const draw of waiting) draw();
});

interface Props {
  label: string;
  draw(width: number): Element;
  /** It is drawn again when this changes. */
  data: unknown;
}

export function Chart({ label, draw, data }: Props) {
  const box = useRef<HTMLDivElement>(null);
  // A poll brings equal data in new objects, and a redraw would close the reader's tooltip.
  const fingerprint = JSON.stringify(data);
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    let width = -1;
    const drawNow = (): void => {
      waiting.delete(drawNow);
      element.replaceChildren(draw(Math.max(width, 320)));
      element.ariaBusy = 'false';
    };
    const queue = (): void => {
      if (element.clientWidth === width) return;
      width = element.clientWidth;
      element.ariaBusy = 'true';
      waiting.add(drawNow);
      setTimeout(drawNext);
    };
    queue();
    addEventListener('resize', queue);
    return () => {
      removeEventListener('resize', queue);
      waiting.delete(drawNow);
    };
  }, [fingerprint]);
  return <div ref={box} class="chart" role="img" aria-label={label} />;
}
