// What PostgreSQL's own parser says of a statement.
import { loadModule, parseSync, scanSync } from 'libpg-query';

await loadModule();

export const fullName = (schema: string | undefined, name: string): string =>
  (schema ? `${schema}.${name}` : name).toLowerCase();

const CHANGING = /^(Insert|Update|Delete|Merge|AlterTable|AlterSeq|Rename|Index|RefreshMatView)Stmt$/;

/** Undefined for a statement that it refuses. */
export function parsed(sql: string) {
  let tree: unknown;
  try {
    tree = parseSync(sql);
  } catch {
    return undefined;
  }
  const found = { changed: [] as string[], named: [] as string[], calls: [] as string[] };
  const ofRelation = ({ schemaname, relname }) => fullName(schemaname, relname);
  const ofParts = (parts) => fullName(parts.at(-2)?.String.sval, parts.at(-1).String.sval);
  const meaning = JSON.stringify(tree, (key, node) => {
    if (CHANGING.test(key) || (key === 'CopyStmt' && node.is_from))
      found.changed.push(ofRelation(node.relation ?? node.sequence));
    if (key === 'TruncateStmt') found.changed.push(...node.relations.map((one) => ofRelation(one.RangeVar)));
    if (key === 'DropStmt') found.changed.push(...node.objects.map((one) => ofParts(one.List.items)));
    if (key === 'RangeVar') found.named.push(ofRelation(node));
    if (key === 'FuncCall' && node.funcformat === 'COERCE_EXPLICIT_CALL')
      found.calls.push(ofParts(node.funcname));
    return /location|stmt_len|list_(start|end)/.test(key) ? undefined : node;
  });
  return { ...found, meaning };
}

/** The characters that are outside strings, quoted names and comments. */
export const bareText = (sql: string): string =>
  scanSync(sql)
    .tokens.filter(({ text, tokenName }) => !/COMMENT/.test(tokenName) && !/^\$.*\$$|['"]/s.test(text))
    .map(({ text }) => text)
    .join('');
