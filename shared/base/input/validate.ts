import type * as z from 'zod';
import { DbswarmError } from '../errors.ts';
import { excerpt } from '../text/format.ts';
import { shown } from './fields.ts';

export type Path = (string | number)[];

/** Input that a schema refused. The path lets the CLI point at the line of a file. */
export class InputError extends DbswarmError {
  constructor(
    message: string,
    readonly path: Path,
  ) {
    super('invalid', 'invalid_input', message);
  }
}

const NOUNS: Record<string, string> = {
  object: 'a set of keys and values',
  record: 'a set of keys and values',
  array: 'a list',
  tuple: 'a list',
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
};

const explain: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'invalid_key') return `is not a valid key: it ${issue.issues[0]?.message}`;
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is required.';
  // Text is not repeated, because a misplaced URL holds a password.
  const found =
    typeof issue.input === 'string' ? 'text' : Array.isArray(issue.input) ? 'a list' : issue.input;
  const instead =
    typeof found === 'string' ? found : typeof found === 'object' && found ? NOUNS.object : shown(found);
  return `must be ${NOUNS[issue.expected] ?? issue.expected}, not ${instead}.`;
};

export function inputError(path: Path, problem: string, subject = 'The input'): InputError {
  const place = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${excerpt(key, 60)}`)).join('');
  return new InputError(`${place.replace(/^\./, '') || subject} ${problem}`.trim(), path);
}

/** Parses, or throws one sentence about the first problem. `at` is where the value sits in its document. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
  at: Path = [],
): z.output<Schema> {
  const result = schema.safeParse(input, { error: explain });
  if (result.success) return result.data;
  // A misspelt key also makes the right one look missing, and the misspelling is the cause.
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as z.core.$ZodIssue);
  const error = inputError([...at, ...(issue.path as Path)], issue.message, subject);
  if (issue.code === 'unrecognized_keys') error.path.push(...issue.keys.slice(0, 1));
  throw error;
}
