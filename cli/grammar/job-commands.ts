import type { Command } from 'commander';
import { collect, JSON_FLAG, lazily } from './grammar.ts';

const ALLOW_FLAG = ['--allow-inconclusive', 'exit with 0, not 4, when thresholds are undecided'] as const;
const REPORT_FLAG = [
  '--report <format=file>',
  'also write a report, such as junit=out.xml; repeatable',
] as const;

export function addJobCommands(program: Command): void {
  const jobs = () => import('../commands/jobs.ts');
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
    .option('--max-repeats <n>', 'add trials up to this while a threshold is undecided (default: 15)')
    .option('--threshold <check>', 'such as "p99 < 50ms" or "tps >= baseline - 5%"; repeatable', collect)
    .option('--baseline <id|key=value>', 'stored jobs to compare with (default: the first target)', collect)
    .option('--slo <check>', 'search for the highest rate that holds this, such as "p99 < 20ms"')
    .option('--dataset <mode>', 'reuse, fresh or existing (default: reuse)')
    .option('--load-only', 'load the data, and run no trials')
    .option('--driver <name>', 'direct or mysql2 (default: direct)')
    .option('--queue-timeout <time>', 'how long to wait for a busy target (default: 1h)')
    .option('--seed <n>', 'seed of the random values (default: random, and recorded)')
    .option('--name <name>', "the job's name")
    .option('--label <key=value>', 'a label to find the job by; repeatable', collect)
    .option('--notify <channel>', 'a Slack channel to tell when it ends; repeatable', collect)
    .option(...REPORT_FLAG, collect)
    .option(...ALLOW_FLAG)
    .option('--dry-run', 'print the plan, and run nothing')
    .option('--detach', "print the job's id, and leave it running")
    .option(...JSON_FLAG)
    .action(lazily(() => import('../commands/run.ts'), 'run'));

  program
    .command('list')
    .description('list jobs, newest first')
    .option('--status <status>', 'only jobs in this status')
    .option('--name <name>', 'only jobs of this name')
    .option('--label <key=value>', 'only jobs with this label; repeatable', collect)
    .option('--limit <n>', 'how many to show', '20')
    .option(...JSON_FLAG)
    .action(lazily(jobs, 'list'));
  program
    .command('wait')
    .description('follow a job to its end, and exit as run would')
    .argument('<id>')
    .option(...REPORT_FLAG, collect)
    .option(...ALLOW_FLAG)
    .option(...JSON_FLAG)
    .action(lazily(jobs, 'wait'));
  for (const [name, description] of [
    ['show', 'print a job and its results so far'],
    ['cancel', 'cancel a job, keeping its finished trials'],
  ] as const) {
    program
      .command(name)
      .description(description)
      .argument('<id>')
      .option(...JSON_FLAG)
      .action(lazily(jobs, name));
  }
}
