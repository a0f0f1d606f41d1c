import { describe, inject, it } from 'vitest';
import type { Program } from '../../cli/local-servers/programs.ts';
import type { ProgramName } from './programs.ts';

export const program = (name: ProgramName): Program => inject('programs')[name];

/** A suite that needs real programs. Without them it is skipped loudly, and with CI=true it fails. */
export function describeWith(names: ProgramName[], title: string, suite: () => void) {
  const missing = names.filter((name) => !program(name));
  if (missing.length === 0) return describe(title, suite);
  const problem = `"${title}" needs ${missing.join(' and ')}, which could not be had. Install apt or micromamba, or put it on PATH.`;
  process.stderr.write(`\n*** SKIPPED: ${problem} ***\n\n`);
  return it(title, (test) => {
    if (process.env.CI === 'true') throw new Error(problem);
    test.skip(problem);
  });
}
