import { codeOf, keyAt, nameOf } from './code.ts';
import type { Token } from './tokens.ts';

const WITHOUT_TABLES = /^(QB_NAME|SET_VAR|RESOURCE_GROUP|(NO_)?SEMIJOIN|SUBQUERY)$/;
/** The rest take one table, and then its indexes. */
const OF_TABLES = /^(JOIN_(ORDER|PREFIX|SUFFIX)|(NO_)?(BKA|BNL|HASH_JOIN|MERGE|DERIVED_CONDITION_PUSHDOWN))$/;

/** The tables in an optimizer hint. `namesBlock` is for one that an `@block` places in another query block. */
export function tablesInHint({ text, start }: Token): { token: Token; namesBlock: boolean }[] {
  const opening = '/*+'.length;
  const code = codeOf(text.slice(opening));
  return code.flatMap(({ key, depth, span }, index) => {
    const hint = keyAt(code, index - 1);
    if (key !== '(' || depth > 0 || WITHOUT_TABLES.test(hint)) return [];
    const inside = code.slice(index + 1, index + span);
    const namesBlock = inside.some(({ kind }) => kind === 'variable');
    return inside
      .filter((token) => nameOf(token) !== undefined)
      .slice(0, OF_TABLES.test(hint) ? undefined : 1)
      .map((token) => ({ token: { ...token, start: start + opening + token.start }, namesBlock }));
  });
}
