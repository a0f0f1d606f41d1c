// EXPLAIN, cut down to what a DBA would call the plan. Estimates of rows and cost are no part of it.

import type { Row } from './admin.ts';

/** The optimizer saw that no row has these values, and planned nothing. */
const NO_ROWS = /impossible|no matching|const row not found|unique row not found|zero limit/i;
/** Of a copy that lets variants stand side by side. */
const COPY_SUFFIX = /_[\da-f]{8}$/;

const ACCESS: Record<string, string> = { ALL: 'full scan', index: 'index scan', system: 'const' };

function lineOf({ table, type, key, Extra }: Row): string | undefined {
  if (!table) return /optimized away/i.test(String(Extra)) ? 'answered from an index alone' : undefined;
  const isTemporary = String(table).startsWith('<');
  const name = isTemporary ? String(table).replace(/[\d,]+>/, '>') : String(table).replace(COPY_SUFFIX, '');
  const access = ACCESS[String(type)] ?? type ?? 'no access';
  // Servers name the index of a temporary table as they like.
  const index = key && !isTemporary ? ` on ${String(key).split(',').sort().join(', ')}` : '';
  return `${name}: ${access}${index}`;
}

export function planLines(rows: Row[]): string[] | undefined {
  if (rows.some(({ Extra }) => NO_ROWS.test(String(Extra)))) return undefined;
  const lines = rows.flatMap((row) => (String(row.table).startsWith('<union') ? [] : (lineOf(row) ?? [])));
  return lines.length ? lines : undefined;
}
