import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { openHome } from '../../cli/embedded/home.ts';
import { savePrivately } from '../../cli/report-files.ts';
import { useFolder } from '../support/cli.ts';

const folder = useFolder();
const mode = (...path: string[]): string => (statSync(join(...path)).mode & 0o777).toString(8);

function openToAll(name: string, files: string[]): string {
  for (const path of files.map((file) => join(folder, name, file))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, 'an earlier, longer text');
    chmodSync(path, 0o644);
    chmodSync(dirname(path), 0o755);
  }
  return join(folder, name);
}

it('makes a home private that was open to all, with everything in it', () => {
  const files = [
    'store/000003.log',
    'lock/LOG',
    'uploads/a',
    'host.log',
    'host.json',
    'secrets.json',
    'admin-key.json',
  ];
  const home = openHome(openToAll('own', [...files, 'secrets.json.12.tmp']));
  expect(mode(home)).toBe('700');
  for (const path of readdirSync(home, { recursive: true, encoding: 'utf8' }))
    expect(mode(home, path), path).toMatch(/^[67]00$/);
});

it("leaves the user's own files alone, and the mode of a home that holds any", () => {
  const home = openToAll('mixed', ['store/CURRENT', 'notes.txt']);
  symlinkSync(join(home, 'notes.txt'), join(home, 'store/link'));
  openHome(home);
  expect(['.', 'notes.txt', 'store'].map((path) => mode(home, path))).toEqual(['755', '644', '700']);
});

it('makes a file of real data private, whether it is new or overwritten', () => {
  const out = openToAll('capture', ['old.csv']);
  for (const path of [join(out, 'old.csv'), join(out, 'values/new.csv')]) {
    savePrivately(path, 'id\n1\n');
    expect([mode(path), readFileSync(path, 'utf8')]).toEqual(['600', 'id\n1\n']);
  }
});
