import type { Command } from 'commander';
import { collect, JSON_FLAG, lazily } from './grammar.ts';

export function addResultCommands(program: Command): void {
  const results = () => import('../commands/results.ts');
  program
    .command('report')
    .description("print a job's report")
    .argument('<id>')
    .option('--format <format>', 'text, markdown, html, csv, csv-trials, json, junit or sysbench', 'text')
    .option('-o, --output <file>', 'write it to a file')
    .action(lazily(results, 'report'));
  program
    .command('compare')
    .description('compare a stored job with a baseline')
    .argument('<baseline>', "a job's id, or key=value for the earlier jobs with that label")
    .argument('<id>', 'the job that is compared with it')
    .option('--last <n>', 'with a label: how many jobs (default: 10)')
    .option(...JSON_FLAG)
    .action(lazily(results, 'compare'));
  program
    .command('accept')
    .description("take a job's figures as the new normal, so that baselines start from it")
    .argument('<id>')
    .option('--undo', 'take that back')
    .option(...JSON_FLAG)
    .action(lazily(results, 'accept'));
  program
    .command('import')
    .description('store the output of sysbench or wrk as a finished job')
    .argument('<file...>', 'logs, or - for standard input')
    .option('--name <name>', "the job's name (default: the files')")
    .option('--label <key=value>', 'a label to find the job by; repeatable', collect)
    .option(...JSON_FLAG)
    .action(lazily(results, 'importFiles'));
}
