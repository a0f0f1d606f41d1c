// Names that a person can read, such as select_orders_by_customer_id.

import { codeOf, keyAt, nameOf, verbIndex } from '../../base/sql/code.ts';
import { tableReferences } from '../../base/sql/table-references.ts';
import type { SampledOperation } from './operation-samples.ts';
import type { Query } from './queries.ts';
import { identifier } from './sampled-values.ts';

const MOST_COLUMNS = 2;
/** Leaves room for a number, within the 64 characters of a name. */
const MAX_LENGTH = 58;

export const textOfQuery = ({ parts }: Query): string => parts.join('0');

function filterColumns({ parts, slots }: Query): string[] {
  const from = parts.findIndex((part) => /\bwhere\b/i.test(part));
  const names = from < 0 ? [] : slots.slice(from).map(({ name }) => name);
  return [...new Set(names)]
    .filter((name) => !['limit', 'offset', 'value'].includes(name))
    .slice(0, MOST_COLUMNS);
}

function queryName(query: Query): string {
  const sql = textOfQuery(query);
  const code = codeOf(sql);
  const at = verbIndex(code);
  const verb = keyAt(code, at) === 'SELECT' && keyAt(code, at + 1) === 'COUNT' ? 'count' : keyAt(code, at);
  const subject = tableReferences(sql)[0]?.name ?? nameOf(code[at + 1]) ?? '';
  const columns = filterColumns(query).join(' and ');
  return `${verb} ${subject} ${columns && `by ${columns}`}`;
}

/** A transaction is called after its first insert, or else its first write. */
export function operationName({ queries, ending }: SampledOperation): string {
  const writes = queries.filter((query) => query.kind === 'write' && !/^select/i.test(textOfQuery(query)));
  const main =
    writes.find((query) => /^insert/i.test(textOfQuery(query))) ?? writes[0] ?? (queries[0] as Query);
  return identifier(`${ending ? 'txn' : ''} ${queryName(main)}`)
    .slice(0, MAX_LENGTH)
    .replace(/_$/, '');
}
