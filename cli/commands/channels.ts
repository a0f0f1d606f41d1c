import { textTable } from '../../shared/base/text/text-table.ts';
import { EXIT } from '../exit-codes.ts';
import { note, print, printJson } from '../output.ts';
import { readUserFile } from '../read-file.ts';
import { withClient } from '../service.ts';

interface Flags {
  json?: boolean;
}

const withoutHash = (name: string): string => name.replace(/^#/, '');

export async function add(name: string, given: string, { json }: Flags): Promise<number> {
  const url = given === '-' ? await readUserFile('-', 4000) : given;
  const channel = await withClient((client) => client.channels.add(withoutHash(name), { url }));
  if (json) printJson(channel);
  else print(`Channel ${channel.name} posts to ${channel.host}. Use it with --notify ${channel.name}.`);
  return EXIT.ok;
}

export async function list({ json }: Flags): Promise<number> {
  const channels = await withClient((client) => client.channels.list());
  const rows = channels.map(({ name, host }) => [name, host]);
  if (json) printJson(channels);
  else if (channels.length) print(textTable(['name', 'host'], rows));
  else note('No channels yet. Register one with "dbswarm channel add NAME WEBHOOK_URL".');
  return EXIT.ok;
}

export async function remove(name: string, { json }: Flags): Promise<number> {
  await withClient((client) => client.channels.remove(withoutHash(name)));
  if (json) printJson({ removed: name });
  else print(`Channel ${name} is removed.`);
  return EXIT.ok;
}
