// How to put a server back. It is written before each change, so it is there whatever dies.

import { locksOf } from '../contract/targets/locks.ts';
import type { SqlTarget, Target } from '../contract/targets/target.ts';
import type { Variables } from '../planning/setups.ts';
import { type Table, unpack } from './table.ts';

/** By kind and name, such as "table orders", a record of each object that a setup's statements name. */
export type Schema = Record<string, string>;

export interface Applied {
  setup: string;
  apply: string[];
  revert: string[];
  builtWith: string;
  schema: Schema;
  bytes: number | null;
  addedBytes?: number | null;
  /** How many of `apply` have begun, and are not known to have failed. */
  begun: number;
  /** The same for `revert`, by index, with those that must not run. */
  reverted: number[];
  /** A statement whose end nobody has seen, with the schema that it began on. */
  running?: { list: 'apply' | 'revert'; index: number; schema: Schema; sinceMs: number } | undefined;
  /** A statement that may or may not have changed rows. */
  unseen?: string;
  seconds: Record<'apply' | 'revert', number[]>;
}

export interface GroupChange {
  name: string;
  /** What the group itself said of each parameter. Null where it left it at its default. */
  parameters: Record<string, string | null>;
}

export interface WayBack {
  jobId: string;
  target: SqlTarget;
  /** The same for its server under any address. */
  identity?: string | null | undefined;
  /** As they were. */
  globals: Variables;
  group?: GroupChange | undefined;
  applied?: Applied | undefined;
  /** Why the last try to put it back failed. */
  problem?: string | undefined;
}

const PARTITION = 'ways-back';

export const isPending = ({ globals, applied }: WayBack): boolean =>
  Boolean(applied) || Object.keys(globals).length > 0;

export class WayBackStore {
  constructor(private readonly table: Table) {}

  /** Workers may not delete, so a server that is as it was keeps an empty one. */
  async put(wayBack: WayBack): Promise<void> {
    await this.table.putDocument({ pk: PARTITION, sk: wayBack.target.name }, wayBack);
  }

  async get(target: string): Promise<WayBack | undefined> {
    const found = await this.table.getDocument<WayBack>({ pk: PARTITION, sk: target });
    return found && isPending(found) ? found : undefined;
  }

  async pending(): Promise<WayBack[]> {
    return (await this.table.all(PARTITION)).map(unpack<WayBack>).filter(isPending);
  }

  async ofJob(jobId: string): Promise<WayBack[]> {
    return (await this.pending()).filter((wayBack) => wayBack.jobId === jobId);
  }

  /** Also what was changed under another name for its server. */
  async onServerOf(target: Target): Promise<WayBack[]> {
    const locks = locksOf([target]);
    return (await this.pending()).filter((wayBack) =>
      locksOf([wayBack.target]).some((lock) => locks.includes(lock)),
    );
  }

  forget(target: string): Promise<void> {
    return this.table.delete({ pk: PARTITION, sk: target });
  }
}
