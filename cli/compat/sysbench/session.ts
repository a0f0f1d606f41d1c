import type { Interruption } from '../../process.ts';
import type { Service } from '../../service.ts';
import type { Wording } from '../pasted-job.ts';
import type { SysbenchRun } from './translate.ts';

/** What each of sysbench's commands works with. */
export interface Session {
  client: Service;
  run: SysbenchRun;
  target: string;
  /** With its shards. */
  servers: number;
  interruption: Interruption;
  wording: Wording;
}
