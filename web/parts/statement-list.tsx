import type { ComponentChildren } from 'preact';
import { excerpt, formatCount } from '../../shared/base/text/format.ts';
import type { Statements } from '../../shared/reports/model/report-model.ts';
import { DataTable } from './data-table.tsx';

/** The word carries the meaning, and its colour only repeats it. */
export const Tag = ({ tone, text = tone }: { tone: string; text?: string }) => (
  <span class={`tag ${tone}`}>{text}</span>
);

const SHOWN = 6;

const Folded = ({ name, children }: { name: string | undefined; children: ComponentChildren }) =>
  name ? (
    <details>
      <summary>{name}</summary>
      {children}
    </details>
  ) : (
    children
  );

interface ListProps extends Pick<Statements, 'items'> {
  /** With this, each table is folded under that name. */
  tablesAs?: string | undefined;
}

const List = ({ items, tablesAs }: ListProps) => (
  <ul class="statements">
    {items.map(({ tag, text, details, table, lines }, index) => (
      <li key={index}>
        {tag && <Tag tone={tag} />} {text}
        {details.length > 0 && (
          <ul>
            {details.map((detail) => (
              <li key={detail}>{detail}</li>
            ))}
          </ul>
        )}
        {lines && lines.length > 0 && <pre>{lines.join('\n')}</pre>}
        {table && (
          <Folded name={tablesAs}>
            <DataTable label={`Table of: ${excerpt(text)}`} table={table} />
          </Folded>
        )}
      </li>
    ))}
  </ul>
);

export function StatementList({
  title,
  statements: { items, total, tally },
  notes = [],
  tablesAs,
}: {
  title: string;
  statements: Statements;
  notes?: string[];
  tablesAs?: string;
}) {
  if (total === 0 && notes.length === 0) return null;
  return (
    <section>
      <h2>
        {title} {total > SHOWN && <small>{tally}</small>}
      </h2>
      <List items={items.slice(0, SHOWN)} tablesAs={tablesAs} />
      {total > SHOWN && (
        <details>
          <summary>{formatCount(total - SHOWN)} more</summary>
          <List items={items.slice(SHOWN)} tablesAs={tablesAs} />
          {total > items.length && <p>The JSON report has the other {formatCount(total - items.length)}.</p>}
        </details>
      )}
      {notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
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
