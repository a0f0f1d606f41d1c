// The folder in which the embedded host keeps everything.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { failed, messageOf } from '../../shared/errors.ts';

export function openHome(chosen = process.env.DBSWARM_HOME): string {
  const home = resolve(chosen || envPaths('dbswarm', { suffix: '' }).data);
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw failed(
      'bad_home',
      `dbswarm cannot keep its data in ${home} (${messageOf(error)}). Set DBSWARM_HOME.`,
    );
  }
  return home;
}

/** For its owner's eyes only, and never seen half written. */
export function writePrivately(path: string, value: unknown): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, JSON.stringify(value), { mode: 0o600, flush: true });
  renameSync(draft, path);
}

export function readIfThere<Value>(path: string): Value | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw failed('bad_home', `${path} cannot be read. Check its permissions, or restore it.`);
  }
}

/** How other commands find a running host. */
export interface HostAddress {
  url: string;
  key: string;
  pid: number;
}

export const addressFile = (home: string): string => join(home, 'host.json');
export const logFile = (home: string): string => join(home, 'host.log');
