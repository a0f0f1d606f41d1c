// Just enough of SQL's lexical rules to tell code from strings and comments.
import type { Template } from './plan.ts';

export { verbOf } from '../sql/code.ts';

const TOKEN = new RegExp(
  [
    /'(?:[^'\\]|\\[\s\S])*'/,
    /"(?:[^"\\]|\\[\s\S])*"/,
    /`[^`]*`/,
    /\/\*[\s\S]*?(?:\*\/|$)/,
    /(?:--(?=\s|$)|#)[^\n]*/,
    /:[A-Za-z_]\w*/,
    /@*[\w$\u0080-\uffff]+/,
    /\s+/,
    /[\s\S]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

/** Joining the tokens gives the text back. */
export const tokenize = (sql: string): string[] => sql.match(TOKEN) ?? [];

/** Splits a statement at its `:name` variables. */
export function toTemplate(sql: string): Template {
  const template: Template = { parts: [''], names: [] };
  for (const token of tokenize(sql)) {
    if (token.length > 1 && token.startsWith(':')) {
      template.names.push(token.slice(1));
      template.parts.push('');
    } else template.parts[template.parts.length - 1] += token;
  }
  return template;
}

/** A statement's words in upper case, without its strings, quoted names and comments. */
export const keywordsOf = (sql: string): string[] =>
  tokenize(sql)
    .filter((token) => /^[a-z]/i.test(token))
    .map((token) => token.toUpperCase());

export const quoteName = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export function renameIdentifiers(sql: string, names: ReadonlyMap<string, string>): string {
  const rename = (token: string): string => {
    const renamed = names.get(token.replace(/^`(.*)`$/, '$1'));
    return renamed === undefined ? token : token.startsWith('`') ? quoteName(renamed) : renamed;
  };
  return tokenize(sql).map(rename).join('');
}

/** Adds a table option straight after the column list, which is before any PARTITION clause. */
export function addTableOption(create: string, option: string): string {
  const tokens = tokenize(create);
  let depth = 0;
  const end = tokens.findIndex((token) => {
    if (token === '(') depth++;
    return token === ')' && --depth === 0;
  });
  return `${tokens.slice(0, end + 1).join('')} ${option}${tokens.slice(end + 1).join('')}`;
}
