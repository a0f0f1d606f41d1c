import { failed } from '../../shared/base/errors.ts';
import { firstOf, fromApt, fromConda, onPath, type Program } from './programs.ts';

export const mariadbFromApt = (): Promise<Program | undefined> =>
  fromApt('mariadbd', ['mariadb-server-core', 'mariadb-client-core']);

export const mysqlFromConda = (version: string): Promise<Program | undefined> =>
  fromConda('mysqld', [version.startsWith('5.') ? `mysql=${version}` : `mysql-server=${version}`]);

function installCommand(): string {
  if (process.platform === 'darwin' || onPath('brew')) return 'brew install mariadb';
  if (onPath('dnf')) return 'sudo dnf install mariadb-server';
  if (onPath('pacman')) return 'sudo pacman -S mariadb';
  if (onPath('apk')) return 'sudo apk add mariadb mariadb-client';
  if (onPath('zypper')) return 'sudo zypper install mariadb';
  return 'sudo apt-get install mariadb-server-core mariadb-client-core';
}

/** Any MariaDB or MySQL server: the one on PATH, or else one unpacked into the cache. Installing is left to the user. */
export async function anyDatabaseProgram(): Promise<Program> {
  const program = await firstOf(
    () => onPath('mariadbd') ?? onPath('mysqld'),
    mariadbFromApt,

    () => mysqlFromConda('8.4.2'),
  );
  if (program) return program;
  throw failed(
    'no_database',
    `No MariaDB or MySQL server is on PATH, and none could be fetched. Run: ${installCommand()}`,
  );
}
