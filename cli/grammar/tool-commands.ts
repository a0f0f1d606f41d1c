import type { Command } from 'commander';
import { lazily } from './grammar.ts';

export function addToolCommands(program: Command): void {
  // They read their own arguments, in their originals' grammar.
  const pasted = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument('[args...]')
      .allowUnknownOption()
      .helpOption(false);
  pasted('sysbench', 'run a sysbench command line as a job').action(
    lazily(() => import('../sysbench/sysbench.ts'), 'sysbench'),
  );
  pasted('wrk', 'run a wrk or wrk2 command line as a job').action(
    lazily(() => import('../wrk/wrk.ts'), 'wrk'),
  );
}
