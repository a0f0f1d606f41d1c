import { invalid } from '../shared/base/errors.ts';

/** From "Name: value" flags. A mistake is not quoted, since a header may hold a token. */
export function parseHeaders(lines: string[]): Record<string, string> {
  const pairs = lines.map((line) => {
    const [, name, value = ''] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    if (!name) throw invalid('A header must look like "Name: value".');
    return [name.trim(), value.trim()];
  });
  return Object.fromEntries(pairs);
}
