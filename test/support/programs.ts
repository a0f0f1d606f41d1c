// The real programs that tests and benchmarks run against, and where each comes from.
import { mariadbFromApt, mysqlFromConda } from '../../cli/local-servers/database-program.ts';
import { firstOf, fromApt, onPath, type Program, run } from '../../cli/local-servers/programs.ts';

const debian =
  (name: string, packages = [name]) =>
  () =>
    firstOf(
      () => onPath(name),
      () => fromApt(name, packages),
    );

const mysql = (version: string) => () =>
  firstOf(
    async () => {
      const found = onPath('mysqld');
      const series = version.split('.').slice(0, 2).join('.');
      return found && (await run(found.path, ['--version'])).stdout.includes(`Ver ${series}.`)
        ? found
        : undefined;
    },
    () => mysqlFromConda(version),
  );

export const PROGRAMS = {
  mariadb: () => firstOf(() => onPath('mariadbd'), mariadbFromApt),
  'mysql-8.4': mysql('8.4.2'),
  sysbench: debian('sysbench'),
  openssl: debian('openssl'),
} satisfies Record<string, () => Promise<Program | undefined>>;

export type ProgramName = keyof typeof PROGRAMS;
