import { targetsIn, withTargets } from './job-text.ts';

export interface Study {
  name: string;
  /** The comment that its file opens with, and what it calls its targets. */
  about: string;
  /** The rest of the file, with no targets. */
  text: string;
}

const QUICK_LOOK = `# A short run on a small table, to see that everything works.
name: quick-look
targets: []
workloads: [oltp_read_only]
connections: 8
duration: 10s
warmup: 2s
`;

function studyOf([name, file]: [string, string]): Study {
  const [opening = ''] = /^(#.*\n)*/.exec(file) ?? [];
  const roles = targetsIn(file).join(', ');
  return {
    name,
    about: opening.replace(/^# ?/gm, '') + (roles && ` It was written for: ${roles}.`),
    text: withTargets(file.slice(opening.length), []),
  };
}

export const STUDIES = Object.entries({ 'quick-look': QUICK_LOOK, ...EXAMPLES }).map(studyOf) as [
  Study,
  ...Study[],
];
