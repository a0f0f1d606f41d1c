import { formatCount } from '../../shared/base/text/format.ts';
import type { Statements } from '../../shared/reports/model/report-model.ts';

/** The word carries the meaning, and its colour only repeats it. */
export const Tag = ({ tone, text = tone }: { tone: string; text?: string }) => (
  <span class={`tag ${tone}`}>{text}</span>
);

const SHOWN = 6;

const List = ({ items }: Pick<Statements, 'items'>) => (
  <ul class="statements">
    {items.map(({ tag, text, details }, index) => (
      <li key={index}>
        {tag && <Tag tone={tag} />} {text}
        {details.length > 0 && (
          <ul>
            {details.map((detail) => (
              <li key={detail}>{detail}</li>
            ))}
          </ul>
        )}
      </li>
    ))}
  </ul>
);

export function StatementList({
  title,
  statements: { items, total, tally },
}: {
  title: string;
  statements: Statements;
}) {
  if (total === 0) return null;
  return (
    <section>
      <h2>
        {title} {total > SHOWN && <small>{tally}</small>}
      </h2>
      <List items={items.slice(0, SHOWN)} />
      {total > SHOWN && (
        <details>
          <summary>{formatCount(total - SHOWN)} more</summary>
          <List items={items.slice(SHOWN)} />
          {total > items.length && <p>The JSON report has the other {formatCount(total - items.length)}.</p>}
        </details>
      )}
    </section>
  );
}

export function Warnings({ warnings }: { warnings: string[] }) {
  if (warnings.length === 0) return null;
  return (
    <section>
      <h2>Warnings</h2>
      <ul class="notice warnings">
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </section>
  );
}
