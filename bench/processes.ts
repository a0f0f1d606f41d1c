// Linux only: it pins with taskset and reads CPU time from /proc.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { type Program, run } from '../cli/local-servers/programs.ts';

const CLIENT_CORE = '0';
const SERVER_CORES = `1-${availableParallelism() - 1}`;
const TICKS_A_SECOND = 100;

export interface Client {
  child: ChildProcess;
  stdout(): string;
  /** Its output. Rejects if it fails. */
  done: Promise<string>;
}

export function startClient({ path, env }: Program, args: string[]): Client {
  const child = spawn('taskset', ['-c', CLIENT_CORE, path, ...args], { env: { ...process.env, ...env } });
  let [stdout, stderr] = ['', ''];
  child.stdout.on('data', (text) => (stdout += text));
  child.stderr.on('data', (text) => (stderr += text));
  const done = once(child, 'close').then(([code]) => {
    if (code !== 0) throw new Error(`${path} ended with code ${code}: ${stderr || stdout}`);
    return stdout;
  });
  done.catch(() => {});
  return { child, done, stdout: () => stdout };
}

export async function pinServer(pid: number): Promise<void> {
  await run('taskset', ['--all-tasks', '-cp', SERVER_CORES, String(pid)]);
}

/** CPU time of these processes and all their descendants, every thread included. */
export function cpuSeconds(roots: (number | undefined)[]): number {
  const all = readdirSync('/proc').flatMap((name) => {
    try {
      const fields = readFileSync(`/proc/${Number(name)}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ')
        .map(Number);
      return [{ pid: Number(name), parent: fields[1], ticks: (fields[11] ?? 0) + (fields[12] ?? 0) }];
    } catch {
      return [];
    }
  });
  const ticksOf = (pid: number | undefined): number =>
    all.reduce(
      (sum, entry) => sum + (entry.pid === pid ? entry.ticks : entry.parent === pid ? ticksOf(entry.pid) : 0),
      0,
    );
  return roots.reduce((sum: number, pid) => sum + ticksOf(pid), 0) / TICKS_A_SECOND;
}
