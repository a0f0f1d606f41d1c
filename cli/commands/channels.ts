import type { Command } from 'commander';
import { textTable } from '../../shared/base/text/text-table.ts';
import { note, print, printJson } from '../process.ts';
import { readUserFile } from '../read-file.ts';
import { withClient } from '../service.ts';
import { type Flags, subcommand } from './define.ts';

const withoutHash = (name: string): string => name.replace(/^#/, '');

export function channelCommand(channel: Command): void {
  subcommand(channel, 'add <name>', 'register a channel, or replace it')
    .argument('<url>', 'a Slack incoming webhook, or - to read it from standard input')
    .action(add);
  subcommand(channel, 'list', 'list channels').action(list);
  subcommand(channel, 'remove <name>', 'forget a channel and its webhook').action(remove);
}

async function add(name: string, given: string, { json }: Flags): Promise<void> {
  const url = given === '-' ? await readUserFile('-', 4000) : given;
  const channel = await withClient((client) => client.channels.add(withoutHash(name), { url }));
  if (json) printJson(channel);
  else print(`Channel ${channel.name} posts to ${channel.host}. Use it with --notify ${channel.name}.`);
}

async function list({ json }: Flags): Promise<void> {
  const channels = await withClient((client) => client.channels.list());
  const rows = channels.map(({ name, host }) => [name, host]);
  if (json) printJson(channels);
  else if (channels.length) print(textTable(['name', 'host'], rows));
  else note('No channels yet. Register one with "dbswarm channel add NAME WEBHOOK_URL".');
}

async function remove(name: string, { json }: Flags): Promise<void> {
  await withClient((client) => client.channels.remove(withoutHash(name)));
  if (json) printJson({ removed: name });
  else print(`Channel ${name} is removed.`);
}
