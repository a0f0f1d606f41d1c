import { Command } from 'commander';
import { VERSION } from '../shared/base/version.ts';
import { addChannelCommands } from './grammar/channel-commands.ts';
import { addJobCommands } from './grammar/job-commands.ts';
import { addResultCommands } from './grammar/result-commands.ts';
import { addServiceCommands } from './grammar/service-commands.ts';
import { addTargetCommands } from './grammar/target-commands.ts';
import { addToolCommands } from './grammar/tool-commands.ts';

const FOOTER = `
With DBSWARM_URL and DBSWARM_API_KEY, commands go to that service. Without, they run on this
machine and keep their data in DBSWARM_HOME.

Exit codes: 0 done and passed; 1 could not measure; 2 bad usage or input; 3 a threshold failed;
4 inconclusive; 130, 143 cancelled by a signal.`;

export function createProgram(): Command {
  const program = new Command('dbswarm')
    .description('Benchmark and compare MySQL and MariaDB set-ups.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    // A URL in the wrong place is quoted back, and must not show its password.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(:\/\/[^:\s]*:)\S*@/g, '$1***@')) })
    .addHelpText('after', FOOTER);

  addJobCommands(program);
  addResultCommands(program);
  addToolCommands(program);
  addTargetCommands(program);
  addChannelCommands(program);
  addServiceCommands(program);
  return program;
}
