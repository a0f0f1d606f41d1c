import type { Command } from 'commander';
import { JSON_FLAG, lazily } from './grammar.ts';

export function addChannelCommands(program: Command): void {
  const channels = () => import('../commands/channels.ts');
  const channel = program.command('channel').description('register Slack channels');
  channel
    .command('add')
    .description('register a channel, or replace it')
    .argument('<name>')
    .argument('<url>', 'a Slack incoming webhook, or - to read it from standard input')
    .option(...JSON_FLAG)
    .action(lazily(channels, 'add'));
  channel
    .command('list')
    .description('list channels')
    .option(...JSON_FLAG)
    .action(lazily(channels, 'list'));
  channel
    .command('remove')
    .description('forget a channel and its webhook')
    .argument('<name>')
    .option(...JSON_FLAG)
    .action(lazily(channels, 'remove'));
}
