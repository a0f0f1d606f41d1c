// What workloads and workers ask of a statement's text.
import { codeOf } from '../sql/code.ts';
import { tokenize } from '../sql/tokens.ts';
import type { Template } from './plan.ts';

export { verbOf } from '../sql/code.ts';
export { quoteName } from '../sql/rename.ts';

/** Splits a statement at its `:name` variables. */
export function toTemplate(sql: string): Template {
  const template: Template = { parts: [''], names: [] };
  for (const { kind, text } of tokenize(sql)) {
    if (kind === 'parameter') {
      template.names.push(text.slice(1));
      template.parts.push('');
    } else template.parts[template.parts.length - 1] += text;
  }
  return template;
}

/** A statement's words in upper case, without its strings, quoted names and comments. */
export const keywordsOf = (sql: string): string[] =>
  codeOf(sql).flatMap(({ kind, text }) => (kind === 'word' ? text.toUpperCase() : []));
