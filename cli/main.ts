import { CommanderError } from 'commander';
import { messageOf } from '../shared/base/errors.ts';
import { EXIT, isBadInput } from './exit-codes.ts';
import { note } from './output.ts';
import { createProgram } from './program.ts';

/** Runs a command line, and gives its exit code. */
export async function main(argv: string[]): Promise<number> {
  // A reader such as `head` may leave early. A job in progress must still be seen to its end.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await createProgram().parseAsync(argv);
    return Number(process.exitCode ?? EXIT.ok);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    note(`dbswarm: ${messageOf(error)}`);
    if (process.env.DBSWARM_DEBUG) console.error(error);
    return isBadInput(error) ? EXIT.badInput : EXIT.couldNotMeasure;
  }
}
