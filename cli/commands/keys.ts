import type { Command } from 'commander';
import { textTable } from '../../shared/base/text/text-table.ts';
import type { Role } from '../../shared/contract/keys.ts';
import { note, print, printJson } from '../process.ts';
import { withClient } from '../service.ts';
import { type Flags, subcommand } from './define.ts';

export function keyCommand(key: Command): void {
  subcommand(key, 'add', 'make a key, and print it this once')
    .argument('<name>', 'whose it is')
    .option('--role <role>', 'read, run or admin', 'run')
    .action(add);
  subcommand(key, 'list', 'list keys').action(list);
  key.command('remove').alias('revoke').description('revoke a key').argument('<id>').action(remove);
}

async function add(name: string, { role, json }: { role: Role; json?: boolean }): Promise<void> {
  const made = await withClient((client) => client.keys.add({ name, role }));
  note(`Key ${made.id} has the role ${made.role}. It is not stored, so copy it now.`);
  if (json) printJson(made);
  else print(made.key);
}

async function list({ json }: Flags): Promise<void> {
  const keys = await withClient((client) => client.keys.list());
  const rows = keys.map(({ id, name, role, createdAt }) => [id, name, role, createdAt.slice(0, 10)]);
  if (json) printJson(keys);
  else if (keys.length) print(textTable(['id', 'name', 'role', 'created'], rows));
  else note('No keys yet. Make one with "dbswarm key add NAME".');
}

async function remove(id: string): Promise<void> {
  await withClient((client) => client.keys.remove(id));
  print(`Key ${id} is revoked.`);
}
