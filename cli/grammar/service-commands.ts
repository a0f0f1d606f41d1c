import type { Command } from 'commander';
import { JSON_FLAG, lazily } from './grammar.ts';

export function addServiceCommands(program: Command): void {
  const keys = () => import('../commands/keys.ts');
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
    .action(lazily(() => import('../commands/workloads.ts'), 'workloads'));
  program
    .command('serve')
    .description('serve the API from this machine')
    .option('--port <n>', 'port to listen on; 0 picks a free one', '7878')
    .option('--host <address>', 'address to listen on', '127.0.0.1')
    .action(lazily(() => import('../commands/serve.ts'), 'serve'));
  program
    .command('demo')
    .description('start two throwaway servers and compare them')
    .action(lazily(() => import('../commands/demo.ts'), 'demo'));
}
