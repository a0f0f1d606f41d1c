// Linux only: it pins with taskset and reads CPU time from /proc.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { type Program, run } from '../cli/local-servers/programs.ts';
import { must } from '../shared/base/errors.ts';

const CLIENT_CORE = '0';
const SERVER_CORES = `1-${availableParallelism() - 1}`;
const TICKS_A_SECOND = 100;

export interface Client {
  child: ChildProcess;
  stdout(): string;
  /** Its output. Rejects if it fails. */
  done: Promise<string>;
}

/** `isPinned` keeps it, and its children, to the clients' core. */
export function startClient({ path, env }: Program, args: string[], isPinned = true, cwd?: string): Client {
  const options = { env: { ...process.env, ...env }, cwd };
  const child = isPinned
    ? spawn('taskset', ['-c', CLIENT_CORE, path, ...args], options)
    : spawn(path, args, options);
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

const CLI = fileURLToPath(new URL('../dist/dbswarm.js', import.meta.url));

export function startDbswarm(home: string, args: string[], isPinned: boolean): Client {
  const env = { DBSWARM_HOME: home, DBSWARM_URL: '', DBSWARM_API_KEY: 'bench' };
  return startClient({ path: process.execPath, env }, [CLI, ...args], isPinned);
}

export async function startService(
  home: string,
  port: number,
  isPinned = false,
): Promise<Client & { url: string }> {
  const service = startDbswarm(home, ['serve', '--port', String(port)], isPinned);
  while (!service.stdout()) await Promise.race([sleep(50), service.done]);
  return { ...service, url: /http:\/\/[\d.:]+/.exec(service.stdout())?.[0] ?? '' };
}

export async function pinServer(pid: number): Promise<void> {
  await run('taskset', ['--all-tasks', '-cp', SERVER_CORES, String(pid)]);
}

/** CPU time that the hypervisor has given to other guests while this one had work. It is the main source of noise. */
export function stolenSeconds(): number {
  return Number(readFileSync('/proc/stat', 'utf8').split(/\s+/)[8]) / TICKS_A_SECOND;
}

function allProcesses(): { pid: number; parent: number | undefined; ticks: number }[] {
  return readdirSync('/proc').flatMap((name) => {
    try {
      const fields = readFileSync(`/proc/${Number(name)}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ')
        .map(Number);
      // User and system time, its own and that of the children that have ended.
      const ticks = fields.slice(11, 15).reduce((sum, part) => sum + part);
      return [{ pid: Number(name), parent: fields[1], ticks }];
    } catch {
      return [];
    }
  });
}

/** These processes, and all their descendants. */
function treesOf(roots: (number | undefined)[]): { pid: number; ticks: number }[] {
  const all = allProcesses();
  const found = all.filter(({ pid }) => roots.includes(pid));
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found;
}

/** Of these processes and all their descendants, every thread included. */
export const cpuSeconds = (roots: (number | undefined)[]): number =>
  treesOf(roots).reduce((sum, { ticks }) => sum + ticks, 0) / TICKS_A_SECOND;

/** By thread, its seconds in all and of those in the kernel. The scheduler's total is exact, and the split is sampled. */
export function threadSeconds(roots: (number | undefined)[]): Map<string, { all: number; kernel: number }> {
  const folders = treesOf(roots).flatMap(({ pid }) =>
    readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`),
  );
  return new Map(
    folders.map((folder) => {
      const ticks = readFileSync(`${folder}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ')[12];
      return [
        folder,
        {
          all: Number.parseInt(readFileSync(`${folder}/schedstat`, 'utf8'), 10) / 1e9,
          kernel: Number(ticks) / TICKS_A_SECOND,
        },
      ];
    }),
  );
}

/** Of these processes and their descendants, the one that works hardest over the next second, and the rest. */
export async function busiestOf(roots: (number | undefined)[]): Promise<{ pid: number; others: number[] }> {
  const before = new Map(treesOf(roots).map(({ pid, ticks }) => [pid, ticks]));
  await sleep(1000);
  const used = ({ pid, ticks }: { pid: number; ticks: number }): number => ticks - (before.get(pid) ?? 0);
  const [pid, ...others] = treesOf(roots)
    .sort((a, b) => used(b) - used(a))
    .map((one) => one.pid);
  return { pid: must(pid, 'a client that is still running'), others };
}

export function memoryOf(pid: number | undefined): { nowMb: number; peakMb: number } {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const megabytes = (field: string): number =>
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { nowMb: megabytes('VmRSS'), peakMb: megabytes('VmHWM') };
}

export function memoryOfLargestChild(pid: number | undefined): { nowMb: number; peakMb: number } {
  return allProcesses()
    .filter(({ parent }) => parent === pid)
    .map((child) => memoryOf(child.pid))
    .reduce((largest, memory) => (memory.peakMb > largest.peakMb ? memory : largest));
}
