import { isMap, parseDocument, type SchemaOptions } from 'yaml';

export interface Study {
  name: string;
  /** The comment that its file opens with. */
  about: string;
  /** The rest of the file, without its targets. */
  text: string;
  /** What its file calls its targets. */
  roles: string[];
}

const QUICK_LOOK = `# A short run on a small table, to see that everything works.
name: quick-look
workloads: [oltp_read_only]
connections: 8
duration: 10s
warmup: 2s
`;

/** With no tags for numbers, 1e3 and 007 are written back as they were read. */
const AS_WRITTEN: SchemaOptions = {
  customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !/:(int|float)$/.test(tag.tag)),
};

function studyOf([name, file]: [string, string]): Study {
  const [opening = ''] = /^(#.*\n)*/.exec(file) ?? [];
  const document = parseDocument(file.slice(opening.length), AS_WRITTEN);
  const roles = document.toJS().targets ?? [];
  document.delete('targets');
  return { name, about: opening.replace(/^# ?/gm, ''), text: document.toString({ lineWidth: 0 }), roles };
}

export const STUDIES = Object.entries({ 'quick-look': QUICK_LOOK, ...EXAMPLES }).map(studyOf) as [
  Study,
  ...Study[],
];

/** The body to submit. It stays YAML, so that the service reads it exactly as it would a file. */
export function withTargets(text: string, targets: string[]): string {
  const document = parseDocument(text, AS_WRITTEN);
  if (document.errors[0]) throw new Error(`The job file is not valid YAML. ${document.errors[0].message}`);
  if (!isMap(document.contents)) throw new Error('The job file must have keys, such as "workloads:".');
  document.set('targets', targets);
  return document.toString();
}
