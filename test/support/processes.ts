import { execFileSync } from 'node:child_process';

/** The live children of a process that a test started. */
export function childrenOf(parent: number): number[] {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .flatMap(([pid, ppid, state = '']) =>
      Number(ppid) === parent && !state.startsWith('Z') ? [Number(pid)] : [],
    );
}

/** Gives how many of them were still there. */
export function signalAll(pids: number[], signal: NodeJS.Signals | 0): number {
  return pids.filter((pid) => {
    try {
      return process.kill(pid, signal);
    } catch {
      return false;
    }
  }).length;
}
