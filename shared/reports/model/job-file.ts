import { Document, visit } from 'yaml';
import { printable } from '../../base/text/format.ts';
import type { JobSpec } from '../../contract/job.ts';

const eachLinePrintable = (text: string): string => text.split('\n').map(printable).join('\n');

/** YAML that repeats the run, and holds no character that could control a terminal. */
export function jobFile(spec: JobSpec): string {
  const given = Object.entries(spec).filter(([, value]) => value !== null);
  const document = new Document(Object.fromEntries(given), { aliasDuplicateObjects: false });
  visit(document, {
    // Within double quotes, what `printable` writes reads back as the character.
    Scalar(_, node) {
      if (typeof node.value === 'string' && eachLinePrintable(node.value) !== node.value)
        node.type = 'QUOTE_DOUBLE';
    },
    Seq(_, node) {
      node.flow = node
        .toJSON()
        .every((item: unknown) => typeof item !== 'object' && String(item).length < 30);
    },
  });
  return eachLinePrintable(document.toString({ lineWidth: 0, flowCollectionPadding: false }));
}
