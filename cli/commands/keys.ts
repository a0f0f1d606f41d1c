import { textTable } from '../../shared/base/text/text-table.ts';
import type { Role } from '../../shared/contract/keys.ts';
import { EXIT } from '../exit-codes.ts';
import { note, print, printJson } from '../output.ts';
import { withClient } from '../service.ts';

export async function add(name: string, { role, json }: { role: Role; json?: boolean }): Promise<number> {
  const made = await withClient((client) => client.keys.add({ name, role }));
  note(`Key ${made.id} has the role ${made.role}. It is not stored, so copy it now.`);
  if (json) printJson(made);
  else print(made.key);
  return EXIT.ok;
}

export async function list({ json }: { json?: boolean }): Promise<number> {
  const keys = await withClient((client) => client.keys.list());
  const rows = keys.map(({ id, name, role, createdAt }) => [id, name, role, createdAt.slice(0, 10)]);
  if (json) printJson(keys);
  else if (keys.length) print(textTable(['id', 'name', 'role', 'created'], rows));
  else note('No keys yet. Make one with "dbswarm key add NAME".');
  return EXIT.ok;
}

export async function remove(id: string): Promise<number> {
  await withClient((client) => client.keys.remove(id));
  print(`Key ${id} is revoked.`);
  return EXIT.ok;
}
