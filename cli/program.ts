// The command line's grammar. Commands load only when they run, so that --help is quick.
import { Command } from 'commander';
import { VERSION } from '../shared/version.ts';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const JSON_FLAG = ['--json', 'print JSON'] as const;

const FOOTER = `
With DBSWARM_URL and DBSWARM_API_KEY, commands go to that service. Without, they run on this
machine and keep their data in DBSWARM_HOME.

Exit codes: 0 done; 1 could not measure; 2 bad usage or input; 130, 143 cancelled by a signal.`;

export function createProgram(setExitCode: (code: number) => void): Command {
  /** Commander passes a command's arguments, then its options. */
  const lazily =
    <Name extends string>(
      load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<number>>>,
      name: Name,
    ) =>
    async (...args: unknown[]): Promise<void> =>
      setExitCode(await (await load())[name](...(args as never[])));
  const jobs = () => import('./commands/jobs.ts');
  const targets = () => import('./commands/targets.ts');
  const keys = () => import('./commands/keys.ts');

  const program = new Command('dbswarm')
    .description('Benchmark and compare MySQL and MariaDB set-ups.')
    .version(VERSION)
    .exitOverride()
    // A URL in the wrong place is quoted back, and must not show its password.
    .configureOutput({ outputError: (text, write) => write(text.replace(/(:\/\/[^:\s]*:)\S*@/g, '$1***@')) })
    .addHelpText('after', FOOTER);

  program
    .command('run')
    .description('run a job and print its results; flags override the file')
    .argument('[file]', 'a job in YAML or JSON, or - for standard input')
    .option('--target <[name=]url|name>', 'a target to load; repeat it to compare', collect)
    .option('--workload <name>', 'a workload; repeatable', collect)
    .option('--set <option=value>', 'an option of the workloads; repeatable', collect)
    .option('--connections <list>', 'connections over all workers, such as 4,16 (default: 16)')
    .option('--rate <list>', 'events a second in total (default: as fast as replies come)')
    .option('--workers <n>', 'workers that share the load (default: auto)')
    .option('--duration <time>', 'measured time of a trial (default: 30s)')
    .option('--events <n>', 'end a trial after this many events')
    .option('--warmup <time>', 'unmeasured load before each trial (default: 5s)')
    .option('--cooldown <time>', 'idle time between trials (default: 0)')
    .option('--report-interval <time>', 'step of the series (default: 1s)')
    .option('--repeats <n>', 'trials a cell (default: 3 when comparing, else 1)')
    .option('--dataset <mode>', 'reuse, fresh or existing (default: reuse)')
    .option('--driver <name>', 'direct or mysql2 (default: direct)')
    .option('--queue-timeout <time>', 'how long to wait for a busy target (default: 1h)')
    .option('--seed <n>', 'seed of the random values (default: random, and recorded)')
    .option('--name <name>', "the job's name")
    .option('--label <key=value>', 'a label to find the job by; repeatable', collect)
    .option('--dry-run', 'print the plan, and run nothing')
    .option('--detach', "print the job's id, and leave it running")
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/run.ts'), 'run'));

  program
    .command('list')
    .description('list jobs, newest first')
    .option('--status <status>', 'only jobs in this status')
    .option('--name <name>', 'only jobs of this name')
    .option('--label <key=value>', 'only jobs with this label; repeatable', collect)
    .option('--limit <n>', 'how many to show', '20')
    .option(...JSON_FLAG)
    .action(lazily(jobs, 'list'));
  for (const [name, description] of [
    ['show', 'print a job and its results so far'],
    ['wait', 'follow a job to its end, and exit as run would'],
    ['cancel', 'cancel a job, keeping its finished trials'],
  ] as const) {
    program
      .command(name)
      .description(description)
      .argument('<id>')
      .option(...JSON_FLAG)
      .action(lazily(jobs, name));
  }

  const target = program.command('target').description('register, check and clean targets');
  target
    .command('add')
    .description('register a target, or replace it')
    .argument('<name>')
    .argument('<url>', 'mysql://user:password@host:3306/database')
    .option('--password-stdin', 'read the password from standard input')
    .option('--tls <mode>', 'disabled, required, verify-ca or verify-identity')
    .option('--ca <file>', 'PEM certificates to trust')
    .option('--group <name>', 'targets that share a server, which one job at a time may load')
    .option('--max-connections <n>', 'refuse jobs that ask for more')
    .option('--no-allow-writes', 'refuse workloads that write, and loading data')
    .option(...JSON_FLAG)
    .action(lazily(targets, 'add'));
  target
    .command('list')
    .description('list targets')
    .option(...JSON_FLAG)
    .action(lazily(targets, 'list'));
  for (const [name, description] of [
    ['check', 'log in to a target, and report on it'],
    ['clean', 'drop the tables that dbswarm created on a target'],
    ['remove', 'forget a target and its password'],
  ] as const) {
    target
      .command(name)
      .description(description)
      .argument('<name>')
      .option(...JSON_FLAG)
      .action(lazily(targets, name));
  }

  const key = program.command('key').description('make and revoke API keys');
  key
    .command('add')
    .description('make a key, and print it this once')
    .argument('<name>', 'whose it is')
    .option('--role <role>', 'read, run or admin', 'run')
    .option(...JSON_FLAG)
    .action(lazily(keys, 'add'));
  key
    .command('list')
    .description('list keys')
    .option(...JSON_FLAG)
    .action(lazily(keys, 'list'));
  key
    .command('remove')
    .alias('revoke')
    .description('revoke a key')
    .argument('<id>')
    .action(lazily(keys, 'remove'));

  program
    .command('workloads')
    .description("list workloads, or one workload's options")
    .argument('[name]')
    .option(...JSON_FLAG)
    .action(lazily(() => import('./commands/workloads.ts'), 'workloads'));
  program
    .command('serve')
    .description('serve the API from this machine')
    .option('--port <n>', 'port to listen on; 0 picks a free one', '7878')
    .option('--host <address>', 'address to listen on', '127.0.0.1')
    .action(lazily(() => import('./commands/serve.ts'), 'serve'));
  program
    .command('demo')
    .description('start two throwaway servers and compare them')
    .action(lazily(() => import('./commands/demo.ts'), 'demo'));
  return program;
}
