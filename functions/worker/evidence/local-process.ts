// The CPU time of a database server on this machine, from Linux's /proc.
import { readFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import type { CpuReading } from '../../../shared/analysis/evidence/readings.ts';

/** USER_HZ, which Linux keeps at 100 whatever its own timer does. */
const TICKS_A_SECOND = 100;

/** What a server says of its own process. */
export interface ServerProcess {
  host: string | undefined;
  pidFile: string | undefined;
  uptimeSeconds: number;
  name: RegExp;
}

async function statOf(pid: number): Promise<{ name: string; busySeconds: number; bornSeconds: number }> {
  const [, name = '', rest = ''] = /\((.*)\) (.*)/s.exec(await readFile(`/proc/${pid}/stat`, 'utf8')) ?? [];
  // proc(5) numbers the fields from 1, and the first after the name is 3.
  const seconds = (field: number): number => Number(rest.split(' ')[field - 3]) / TICKS_A_SECOND;
  return { name, busySeconds: seconds(14) + seconds(15), bornSeconds: seconds(22) };
}

/**
 * A loopback port may lead to a container or a tunnel, whose pid file means another process here. So the
 * process must be a database server, on this host, and about as old as the server says it is.
 */
export async function findServerProcess(server: ServerProcess): Promise<number | undefined> {
  if (!server.pidFile || server.host !== hostname()) return undefined;
  try {
    const pid = Number(await readFile(server.pidFile, 'utf8'));
    const { name, bornSeconds } = await statOf(pid);
    const age = Number.parseFloat(await readFile('/proc/uptime', 'utf8')) - bornSeconds;
    return server.name.test(name) && Math.abs(age - server.uptimeSeconds) < 60 ? pid : undefined;
  } catch {
    return undefined;
  }
}

export async function processCpu(pid: number): Promise<CpuReading> {
  const { busySeconds } = await statOf(pid);
  return { source: 'process', scope: 'process', busySeconds, totalSeconds: Date.now() / 1000 };
}
