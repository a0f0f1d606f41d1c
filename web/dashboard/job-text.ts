// The form sends a job's text exactly as it stands. A tick changes the list of targets in it, and nothing else.

import { isMap, isNode, isScalar, parseDocument as parseYaml, stringify } from 'yaml';
import { parseDocument } from '../../shared/base/input/document.ts';

/** Throws what the service would say of text that it cannot parse. */
export const jobIn = (text: string): Record<string, unknown> =>
  Object(parseDocument(text, 'The job file').value);

export function targetsIn(text: string): string[] {
  const targets = jobIn(text).targets ?? [];
  return (Array.isArray(targets) ? targets : String(targets).split(',')).map((name) => String(name).trim());
}

/** What the service passes over in a paste, blanked so that all else keeps its place. */
const blanked = (text: string): string =>
  text.replaceAll('\u00a0', ' ').replace(/^(```\w* *$|[ \t]*\/\/.*)/gm, (line) => ' '.repeat(line.length));

function edited(text: string, names: string[]): string {
  const job = parseYaml(blanked(text)).contents;
  if (!isMap(job)) return text;
  const list = job.flow
    ? JSON.stringify(names)
    : stringify(names, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
  const splice = (from: number, to: number, insert: string) => text.slice(0, from) + insert + text.slice(to);
  const { key, value } = job.items.find((pair) => isScalar(pair.key) && pair.key.value === 'targets') ?? {};
  const [start] = job.range;
  if (!isNode(key)) {
    if (job.flow) return splice(start + 1, start + 1, `"targets": ${list}, `);
    return splice(start, start, `targets: ${list}\n${text.slice(text.lastIndexOf('\n', start) + 1, start)}`);
  }
  return splice(key.range[1], text.slice(0, (value ?? key).range[1]).trimEnd().length, `: ${list}`);
}

export function withTargets(text: string, names: string[]): string {
  const allBut = (job: string): string => JSON.stringify({ ...jobIn(job), targets: undefined });
  const others = allBut(text);
  const next = edited(text, names);
  try {
    if (allBut(next) === others && targetsIn(next).join() === names.join()) return next;
  } catch {
    // An anchor on the old list, for one, leaves the rest unreadable.
  }
  throw new Error('The targets of this job file cannot be changed by a tick. Type them in the file.');
}
