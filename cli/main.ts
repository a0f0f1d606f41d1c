import { Command, CommanderError } from 'commander';
import { messageOf } from '../shared/base/errors.ts';
import { VERSION } from '../shared/base/version.ts';
import { EXIT, isBadInput, note } from './process.ts';

type Load = () => Promise<(command: Command) => unknown>;

const jobs = () => import('./commands/jobs.ts');
const results = () => import('./commands/results.ts');

/** What --help lists. A command's file has its flags and its code, and loads only when it is named, so that --help is quick. */
const COMMANDS: [synopsis: string, description: string, load: Load][] = [
  [
    'run [options] [file]',
    'run a job and print its results; flags override the file',
    async () => (await import('./commands/run.ts')).runCommand,
  ],
  ['list [options]', 'list jobs, newest first', async () => (await jobs()).listCommand],
  [
    'wait [options] <id>',
    'follow a job to its end, and exit as run would',
    async () => (await jobs()).waitCommand,
  ],
  ['show [options] <id>', 'print a job and its results so far', async () => (await jobs()).showCommand],
  [
    'cancel [options] <id>',
    'cancel a job, keeping its finished trials',
    async () => (await jobs()).cancelCommand,
  ],
  ['report [options] <id>', "print a job's report", async () => (await results()).reportCommand],
  [
    'compare [options] <baseline> <id>',
    'compare a stored job with a baseline',
    async () => (await results()).compareCommand,
  ],
  [
    'history [options] <name>',
    'print the figures of the jobs of one name, over time',
    async () => (await results()).historyCommand,
  ],
  [
    'accept [options] <id>',
    "take a job's figures as the new normal, so that baselines start from it",
    async () => (await results()).acceptCommand,
  ],
  [
    'import [options] <file...>',
    'store the output of sysbench or wrk as a finished job',
    async () => (await results()).importCommand,
  ],
  [
    'sysbench [args...]',
    'run a sysbench command line as a job',
    async () => (await import('./compat/sysbench/sysbench.ts')).sysbenchCommand,
  ],
  [
    'wrk [args...]',
    'run a wrk or wrk2 command line as a job',
    async () => (await import('./compat/wrk/wrk.ts')).wrkCommand,
  ],
  [
    'target',
    'register, check and clean targets',
    async () => (await import('./commands/targets.ts')).targetCommand,
  ],
  ['channel', 'register Slack channels', async () => (await import('./commands/channels.ts')).channelCommand],
  ['key', 'make and revoke API keys', async () => (await import('./commands/keys.ts')).keyCommand],
  [
    'workloads [options] [name]',
    "list workloads, or one workload's options",
    async () => (await import('./commands/workloads.ts')).workloadsCommand,
  ],
  [
    'serve [options]',
    'serve the API from this machine',
    async () => (await import('./commands/serve.ts')).serveCommand,
  ],
  [
    'demo',
    'start two throwaway servers and compare them',
    async () => (await import('./commands/demo.ts')).demoCommand,
  ],
];

const FOOTER = `
With DBSWARM_URL and DBSWARM_API_KEY, commands go to that service. Without, they run on this
machine and keep their data in DBSWARM_HOME.

Exit codes: 0 done and passed; 1 could not measure; 2 bad usage or input; 3 a threshold failed;
4 inconclusive; 130, 143 cancelled by a signal.`;

async function createProgram(args: string[]): Promise<Command> {
  const program = new Command('dbswarm')
    .description('Benchmark and compare MySQL and MariaDB set-ups.')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    // A URL in the wrong place is quoted back, and must not show its password.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(:\/\/[^:\s]*:)\S*@/g, '$1***@')) })
    .addHelpText('after', FOOTER);

  const named = args.find((arg) => arg !== 'help' && !arg.startsWith('-'));
  const synopses = new Map<Command, string>();
  for (const [synopsis, description, load] of COMMANDS) {
    const command = program.command(synopsis.replace(/ .*/, '')).description(description);
    synopses.set(command, synopsis);
    if (command.name() === named) (await load())(command);
  }
  return program.configureHelp({ subcommandTerm: (command) => synopses.get(command) ?? 'help [command]' });
}

/** Runs a command line, and gives its exit code. */
export async function main(argv: string[]): Promise<number> {
  // A reader such as `head` may leave early. A job in progress must still be seen to its end.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    const program = await createProgram(argv.slice(2));
    await program.parseAsync(argv);
    return Number(process.exitCode ?? EXIT.ok);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    note(`dbswarm: ${messageOf(error)}`);
    if (process.env.DBSWARM_DEBUG) console.error(error);
    return isBadInput(error) ? EXIT.badInput : EXIT.couldNotMeasure;
  }
}
