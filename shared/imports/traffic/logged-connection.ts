// One connection of a log, with its transactions put together again. A write is kept only if nothing undid it.

import { groupBy } from '../../base/group-by.ts';
import type { Dialect } from '../../base/sql/dialects.ts';
import type { SkipReason } from './log-entry.ts';
import type { OperationSamples } from './operation-samples.ts';
import type { Replayable } from './queries.ts';
import { SessionState } from './session-state.ts';

/** What all of a log's connections share. */
export interface Replay {
  dialect: Dialect;
  operations: OperationSamples;
  /** Of the statements that wait for their transaction's end, and of those that may be in none. */
  heldBytes: Record<'open' | 'unsure', number>;
  skip(reason: SkipReason, count?: number): void;
  /** Skips what the job would have compared. */
  miss(reason: SkipReason, database: string, count?: number): void;
}

type Ending = 'commit' | 'rollback';

const MOST_STEPS = 500;
const MOST_HELD_BYTES = 20_000_000;
const AUTOCOMMIT = /\bautocommit\s*:?=\s*'?(\w+)/i;
const SAVEPOINT = /^(savepoint|release|rollback)(?: work| transaction)?(?: to)?(?: savepoint)? (\S+)$/;

/** Stands for a transaction that is known to be open, though its BEGIN was not seen. */
const OPEN = { name: '', held: 0 };

export class LoggedConnection {
  database = '';
  readonly session = new SessionState();
  /** `unknown` at first: the log may begin inside a transaction, or it may be off by default. `guessed` is off, from one COMMIT without a BEGIN. */
  private autocommit: 'on' | 'off' | 'guessed' | 'unknown';
  private isBegun = false;
  /** In PostgreSQL a statement has failed, so COMMIT rolls back. */
  private isAborted = false;
  /** Its transaction proved too large to hold. */
  private isBroken = false;
  private held: Replayable[] = [];
  private readonly heldBytes = { open: 0, unsure: 0 };
  private savepoints: { name: string; held: number }[] = [];

  constructor(
    private readonly replay: Replay,
    hasNoTransactions: boolean,
  ) {
    this.autocommit = hasNoTransactions ? 'on' : 'unknown';
  }

  private get isInTransaction(): boolean {
    return this.isBegun || this.autocommit === 'off' || this.savepoints.length > 0;
  }

  run(sent: Replayable, count: number): void {
    const { replay, held, isInTransaction } = this;
    this.isAborted &&= isInTransaction;
    const mayBeUndone = this.autocommit === 'guessed' || (this.autocommit === 'unknown' && sent.mayWrite);
    if (this.isBroken && sent.mayWrite) replay.miss('not_committed', sent.database);
    else if (this.isBroken || !(isInTransaction || mayBeUndone))
      replay.operations.add([sent], undefined, count, count);
    else {
      const kind = isInTransaction ? 'open' : 'unsure';
      const bytes = sent.values.reduce((sum, value) => sum + value.length + 40, 200);
      held.push(sent);
      this.heldBytes[kind] += bytes;
      replay.heldBytes[kind] += bytes;
      const isFull = replay.heldBytes[kind] > MOST_HELD_BYTES;
      if (!isInTransaction && (isFull || held.length > MOST_STEPS)) this.takeAsAutocommit();
      else if (isFull) {
        this.isBroken = true;
        this.runReadsAlone('miss');
      }
    }
    if (!isInTransaction) this.session.endTransaction();
  }

  begin(): void {
    if (!this.isInTransaction) this.takeAsAutocommit();
    // MySQL commits at a BEGIN. PostgreSQL does not, so there the log has lost an ending.
    else if (this.replay.dialect === 'mysql') this.finish('commit', 0);
    else this.close();
    this.isBegun = true;
  }

  /** After AND CHAIN a transaction is open, with no BEGIN to count. */
  chain(): void {
    this.savepoints = [OPEN];
  }

  /** `ends` is 0 where the transaction ends without a statement that counts. */
  finish(asked: Ending, ends: number): void {
    const { replay, isBegun, autocommit } = this;
    const ending = this.isAborted ? 'rollback' : asked;
    const frame = Number(isBegun) + ends;
    const isWhole = (isBegun || autocommit !== 'unknown') && !this.isBroken && this.held.length <= MOST_STEPS;
    if (isWhole && this.held.length > 0)
      for (const [index, own] of groupBy(this.takeHeld(), ({ database }) => database).entries())
        replay.operations.add(own, ending, own.length + (index ? 0 : frame));
    else {
      replay.skip(
        this.isBroken || this.held.length > MOST_STEPS ? 'incomplete_transaction' : 'empty_transaction',
        frame,
      );
      if (ending === 'commit') this.runAlone(this.takeHeld());
      else this.runReadsAlone('skip');
    }
    const isUnasked = ends > 0 && !isBegun && replay.dialect === 'mysql';
    if (isUnasked) this.autocommit = autocommit === 'on' || autocommit === 'unknown' ? 'guessed' : 'off';
    else if (autocommit === 'unknown') this.autocommit = 'on';
    this.leaveTransaction();
  }

  /** A statement has failed. `isEnding` is for one that was to commit, or that a deadlock rolled back. */
  fail(isEnding: boolean): void {
    if (isEnding) this.finish('rollback', 0);
    else
      this.isAborted ||=
        this.replay.dialect === 'postgres' && (this.isInTransaction || this.autocommit === 'unknown');
  }

  /** Takes a statement that is not replayed, since it may bear on the transaction. */
  setUp(sql: string, fingerprint: string): void {
    const [, verb, name = ''] = SAVEPOINT.exec(fingerprint) ?? [];
    if (verb) this.savepoint(verb, name);
    const value = fingerprint.startsWith('set ') && AUTOCOMMIT.exec(sql)?.[1];
    if (!value) return;
    const isOff = /^(0|off|false)$/i.test(value);
    if (!this.isInTransaction) this.takeAsAutocommit();
    else if (!isOff && this.autocommit === 'off') this.finish('commit', 0);
    this.autocommit = isOff ? 'off' : 'on';
  }

  /** The connection or the log has ended, and a transaction that is still open was never committed. */
  close(): void {
    if (this.isInTransaction) this.runReadsAlone('skip');
    else this.runAlone(this.takeHeld());
    this.replay.skip('incomplete_transaction', Number(this.isBegun));
    this.leaveTransaction();
  }

  private savepoint(verb: string, name: string): void {
    const { savepoints } = this;
    const at = savepoints.findLastIndex((one) => one.name === name);
    if (verb === 'savepoint') savepoints.push({ name, held: this.held.length });
    else if (verb === 'release') this.savepoints = at > 0 ? savepoints.slice(0, at) : [OPEN];
    else {
      // One that was set before the log began undoes all that is in it.
      const after = this.held.splice(savepoints[at]?.held ?? 0);
      const reads = after.filter((sent) => !sent.mayWrite);
      this.replay.skip('not_committed', after.length - reads.length);
      for (const read of reads) this.held.push(read);
      this.savepoints = at < 0 ? [OPEN] : savepoints.slice(0, at + 1);
      this.isAborted = false;
    }
  }

  private leaveTransaction(): void {
    Object.assign(this, { isBegun: false, isAborted: false, isBroken: false, savepoints: [] });
    this.session.endTransaction();
  }

  private takeAsAutocommit(): void {
    this.runAlone(this.takeHeld());
    this.autocommit = 'on';
    this.isAborted = false;
  }

  private takeHeld(): Replayable[] {
    for (const kind of ['open', 'unsure'] as const) {
      this.replay.heldBytes[kind] -= this.heldBytes[kind];
      this.heldBytes[kind] = 0;
    }
    return this.held.splice(0);
  }

  private runAlone(statements: Replayable[]): void {
    for (const sent of statements) this.replay.operations.add([sent], undefined, 1);
  }

  private runReadsAlone(writes: 'skip' | 'miss'): void {
    for (const sent of this.takeHeld()) {
      if (!sent.mayWrite) this.runAlone([sent]);
      else if (writes === 'skip') this.replay.skip('not_committed');
      else this.replay.miss('not_committed', sent.database);
    }
  }
}
