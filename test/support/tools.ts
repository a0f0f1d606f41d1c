import { run } from '../../cli/local-servers/programs.ts';
import { program } from './needs.ts';
import type { ProgramName } from './programs.ts';

/** Runs a real tool to its end, and gives what it printed. */
export async function runTool(name: ProgramName, args: string[]): Promise<string> {
  const { path, env } = program(name);
  return (await run(path, args, { env: { ...process.env, ...env } })).stdout;
}

/** A report with its figures, their units and their padding taken out. */
export const layoutOf = (report: string) =>
  report
    .split('\n')
    .map((line) => line.replace(/ *\d+(\.\d+)?(us|ms|s|k|[KM]?B)? */g, '#'))
    .filter((line) => line.trim());
