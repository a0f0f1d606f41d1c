import type { Command } from 'commander';
import { collect, JSON_FLAG, lazily } from './grammar.ts';

export function addTargetCommands(program: Command): void {
  const targets = () => import('../commands/targets.ts');
  const target = program.command('target').description('register, check and clean targets');
  target
    .command('add')
    .description('register a target, or replace it')
    .argument('<name>')
    .argument('<url>', 'mysql://user:password@host:3306/database, or an http(s):// URL')
    .option('--password-stdin', 'read the password from standard input')
    .option('--secret-arn <arn>', 'an RDS secret that holds the user and password')
    .option('--iam-auth', 'log in with an IAM token')
    .option('--header <name: value>', 'a secret header for every HTTP request; repeatable', collect)
    .option('--shard <host:port|url>', 'another server to spread connections over; repeatable', collect)
    .option('--replica <host:port|url>', 'a server for the read-only operations; repeatable', collect)
    .option('--price-per-hour <dollars>', 'what the target costs, for transactions per dollar')
    .option('--metrics-url <url>', "a Prometheus exporter that gives the server's CPU")
    .option('--tls <mode>', 'disabled, required, verify-ca or verify-identity')
    .option('--ca <file>', 'PEM certificates to trust')
    .option('--group <name>', 'targets that share a server, which one job at a time may load')
    .option('--max-connections <n>', 'refuse jobs that ask for more')
    .option('--no-allow-writes', 'refuse workloads that write, and loading data')
    .option('--no-allow-custom-sql', 'refuse the sql workload')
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
}
