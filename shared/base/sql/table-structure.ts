// SHOW CREATE TABLE as parts that can be compared, and a record of them that fits in a table's comment.
import { digest } from '../digest.ts';
import { type Code, findKey, hasKeys, keyAt, nameOf } from './code.ts';
import { readCreateTable } from './create-table.ts';

const KINDS = { c: 'column', i: 'index', f: 'constraint', t: 'table' };

export interface Part {
  kind: keyof typeof KINDS;
  name: string;
  /** As in "column x int" or "unique index u (a,b)". */
  text: string;
}

const INTEGERS = ['TINYINT', 'SMALLINT', 'MEDIUMINT', 'INT', 'BIGINT'];
const HASH_LENGTH = 6;

/** How many tokens from `at` on say nothing of the structure, or come and go by themselves. */
function noiseAt(code: Code[], at: number): number {
  if (keyAt(code, at) === '(' && INTEGERS.includes(keyAt(code, at - 1))) return 3;
  // A CONNECTION can hold a password.
  if (['AUTO_INCREMENT', 'COMMENT', 'CONNECTION'].some((option) => hasKeys(code, at, option, '='))) return 3;
  if (keyAt(code, at) === 'COMMENT' || hasKeys(code, at, 'DEFAULT', 'NULL')) return 2;
  // After an ALTER, MySQL spells out the character set that a collation implies.
  return hasKeys(code, at, 'CHARACTER', 'SET') && keyAt(code, at + 3) === 'COLLATE' ? 3 : 0;
}

function textOf(code: Code[]): string {
  let [text, end] = ['', 0];
  for (let at = 0; at < code.length; at += noiseAt(code, at) || 1) {
    const token = code[at] as Code;
    if (noiseAt(code, at)) continue;
    text +=
      (text && token.start > end ? ' ' : '') + (token.kind === 'quotedName' ? nameOf(token) : token.text);
    end = token.start + token.text.length;
  }
  return text;
}

function partOf(item: Code[]): Part {
  const [first, second] = item;
  if (first?.kind === 'quotedName')
    return { kind: 'c', name: nameOf(first) ?? '', text: `column ${textOf(item)}` };
  if (first?.key === 'PRIMARY')
    return { kind: 'i', name: 'PRIMARY', text: `index PRIMARY ${textOf(item.slice(2))}` };
  const at = item.slice(0, 2).findIndex(({ key }) => key === 'KEY');
  if (at >= 0) {
    const text = `${at ? `${first?.text.toLowerCase()} ` : ''}index ${textOf(item.slice(at + 1))}`;
    return { kind: 'i', name: nameOf(item[at + 1]) ?? '', text };
  }
  const rest = first?.key === 'CONSTRAINT' ? item.slice(1) : item;
  return {
    kind: 'f',
    name: nameOf(rest === item ? item[2] : second) ?? '',
    text: `constraint ${textOf(rest)}`,
  };
}

/** Takes the server's own text, with its names in backticks. */
export function partsOf(shown: string): Part[] {
  const { items, tail } = readCreateTable(shown);
  const at = findKey(tail, 0, ['PARTITION']);
  const rest = Object.entries({ options: tail.slice(0, at), partitioning: tail.slice(at) })
    .filter(([, code]) => code.length)
    .map(([name, code]): Part => ({ kind: 't', name, text: `table ${name} ${textOf(code)}` }));
  return [...items.map(partOf), ...rest];
}

const hashOf = ({ text }: Part): string => digest(text, HASH_LENGTH);
const hashOfAll = (parts: Part[]): string => digest(parts.map(({ text }) => text).sort());
const idOf = ({ kind, name }: Part): string => kind + encodeURIComponent(name).replaceAll("'", '%27');

/** Plain ASCII with no quotes: names with their hashes if they fit, or else hashes alone, or else one hash. */
export function recordOf(parts: Part[], maxLength: number): string {
  const records = [
    `names ${parts.map((part) => `${idOf(part)}:${hashOf(part)}`).join(' ')}`,
    `hashes ${parts.map(hashOf).join(' ')}`,
  ];
  return records.find(({ length }) => length <= maxLength) ?? `hash ${hashOfAll(parts)}`;
}

function changesByName(entries: string[], parts: Part[]): string[] {
  const hashes = new Map(entries.map((entry) => entry.split(':') as [string, string]));
  const present = new Set(parts.map(idOf));
  return [
    ...parts
      .filter((part) => hashes.get(idOf(part)) !== hashOf(part))
      .map((part) => `${hashes.has(idOf(part)) ? 'changed' : 'added'} ${part.text}`),
    ...[...hashes.keys()]
      .filter((id) => !present.has(id))
      .map((id) => `dropped ${KINDS[id[0] as Part['kind']]} ${decodeURIComponent(id.slice(1))}`),
  ];
}

function changesByHash(hashes: string[], parts: Part[]): string[] {
  const fresh = parts.filter((part) => !hashes.includes(hashOf(part)));
  const present = parts.map(hashOf);
  const gone = hashes.filter((hash) => !present.includes(hash));
  return [
    ...fresh.map(({ text }) => `added or changed ${text}`),
    ...(gone.length > fresh.length ? ['dropped a column, index or constraint'] : []),
  ];
}

/** What was added, changed or dropped since `recordOf` gave this record. */
export function changesSince(record: string, parts: Part[]): string[] {
  const [form, ...entries] = record.split(' ');
  if (form === 'names') return changesByName(entries, parts);
  if (form === 'hashes') return changesByHash(entries, parts);
  return entries[0] === hashOfAll(parts) ? [] : ['changed its columns, indexes or options'];
}

/** Of a record with names, each part's hash by its kind and name, such as "index k2". */
export function partsIn(record: string): [part: string, hash: string][] {
  const [form, ...entries] = record.split(' ');
  return (form === 'names' ? entries : []).map((entry) => {
    const [id = '', hash = ''] = entry.split(':');
    return [`${KINDS[id[0] as Part['kind']]} ${decodeURIComponent(id.slice(1))}`, hash];
  });
}
