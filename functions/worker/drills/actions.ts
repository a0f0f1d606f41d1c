// Has each of a trial's actions happen once, at its time.
//
//   leader      writes "running", then reads whether the step is closed, and only then acts
//   aggregator  closes the step, then reads the records, and runs no trial again that has one

import { setTimeout as sleep } from 'node:timers/promises';
import type { ActionRecord } from '../../../shared/analysis/drills/actions.ts';
import { failed, messageOf } from '../../../shared/base/errors.ts';
import { toMs } from '../../../shared/base/input/quantities.ts';
import { excerpt } from '../../../shared/base/text/format.ts';
import { type Action, kindOf } from '../../../shared/contract/drills.ts';
import type { Target } from '../../../shared/contract/targets/target.ts';
import { targetOfAction } from '../../../shared/planning/drill-admission.ts';
import { overtimeMs } from '../../../shared/planning/fleet.ts';
import { isPooled } from '../../../shared/planning/pinning.ts';
import { OutOfTime } from '../datasets/tables.ts';
import type { TaskContext } from '../steps/task-context.ts';
import { mustStop } from '../steps/watch.ts';
import { type Attempt, perform, runSql } from './perform.ts';

/** For the store and a login. */
const GET_READY_MS = 400;

type Change = Partial<ActionRecord>;

export class TrialActions {
  private readonly actions: Action[];
  /** Fires when no more may begin in this invocation. */
  private readonly closing = new AbortController();
  private readonly stopping = new AbortController();
  private readonly deadlineMs: number;
  private readonly running: Promise<unknown>;
  private busy = 0;

  private constructor(
    private readonly context: TaskContext<'trial'>,
    private readonly loaded: Target,
    private readonly windowStartMs: number,
    private readonly byName: Map<string, ActionRecord>,
  ) {
    this.actions = context.plan.spec.actions ?? [];
    this.deadlineMs = context.deadlineMs + overtimeMs(context.plan.host);
    this.running = Promise.all(this.actions.map((action) => this.run(action)));
    // Its failure is thrown by whatever ends it.
    this.running.catch(() => {});
  }

  /** Goes on from what the leader's earlier invocations did. */
  static async start(
    context: TaskContext<'trial'>,
    loaded: Target,
    windowStartMs: number,
  ): Promise<TrialActions> {
    const { store, task, plan } = context;
    const earlier = task.part && plan.spec.actions ? await store.tasks.actions(task) : [];
    return new TrialActions(context, loaded, windowStartMs, new Map(earlier.map((one) => [one.name, one])));
  }

  get records(): ActionRecord[] {
    return [...this.byName.values()];
  }

  /** Only this invocation can see how a running action ends, so it stays for that while it can. */
  get staysUntilMs(): number {
    return this.busy ? this.deadlineMs : this.context.deadlineMs;
  }

  async handOver(): Promise<void> {
    this.closing.abort();
    await this.running;
  }

  /** Stops those that are still running. */
  async stop(isCutShort: boolean): Promise<void> {
    this.stopping.abort(failed('stopped', isCutShort ? 'the trial was cut short' : 'the trial ended'));
    await this.handOver();
    for (const action of isCutShort ? [] : this.actions.filter(({ name }) => !this.byName.has(name)))
      await this.save(action, { outcome: 'skipped' });
  }

  /** The last first. A cancel does not stop this. */
  async revert(): Promise<void> {
    for (const action of this.actions.toSorted((a, b) => toMs(a.at) - toMs(b.at)).toReversed()) {
      const { outcome, isReverted } = this.byName.get(action.name) ?? {};
      if (!action.revert || outcome !== 'succeeded' || isReverted !== null) continue;
      await this.save(action, { isReverted: false, message: 'Its revert was begun, and not seen to end.' });
      const attempt = { ...this.attemptAt(action), signal: new AbortController().signal };
      const change = await runSql(this.context, attempt, action.revert).then(
        (): Change => ({ isReverted: true, message: null }),
        (error): Change => (error instanceof OutOfTime ? {} : { message: excerpt(messageOf(error), 500) }),
      );
      await this.save(action, change);
    }
  }

  private now(): number {
    return Date.now() - this.windowStartMs;
  }

  private async sleepUntil(ms: number, signal: AbortSignal): Promise<void> {
    await sleep(Math.max(ms - this.now(), 0), undefined, { signal });
  }

  private attemptAt(action: Action, due: Attempt['due'] = async () => {}): Attempt {
    const signal = AbortSignal.any([this.stopping.signal, this.context.signal]);
    return { action, loaded: this.loaded, signal, deadlineMs: this.deadlineMs, due };
  }

  private note(action: Action, change: Change): ActionRecord {
    const record: ActionRecord = {
      ...{
        name: action.name,
        kind: kindOf(action),
        repeat: this.context.step.repeat,
        startMs: toMs(action.at),
      },
      ...{ durationMs: null, outcome: 'running', message: null, isReverted: null },
      ...this.byName.get(action.name),
      ...change,
    };
    this.byName.set(action.name, record);
    return record;
  }

  private save(action: Action, change: Change): Promise<void> {
    const { store, task } = this.context;
    return store.tasks.putAction(task, this.actions.indexOf(action), this.note(action, change));
  }

  private async run(action: Action): Promise<void> {
    const earlier = this.byName.get(action.name);
    if (earlier) return earlier.outcome === 'running' ? this.follow(action) : undefined;
    await this.sleepUntil(toMs(action.at) - GET_READY_MS, this.closing.signal).catch(() => {});
    if (this.closing.signal.aborted) return;
    this.busy++;
    await this.begin(action).finally(() => this.busy--);
  }

  private async begin(action: Action): Promise<void> {
    const { store, task } = this.context;
    await this.save(action, {});
    if (mustStop(await store.signals.get(task.jobId), task, true))
      return this.save(action, { outcome: 'skipped' });
    let hasBegun = false;
    const attempt = this.attemptAt(action, async () => {
      await this.sleepUntil(toMs(action.at), attempt.signal);
      hasBegun = true;
      this.note(action, { startMs: this.now() });
    });
    const change = await perform(this.context, attempt).then(
      (): Change => ({ outcome: 'succeeded' }),
      (error): Change =>
        attempt.signal.aborted && !hasBegun ? { outcome: 'skipped' } : this.endingBy(error, attempt),
    );
    await this.finish(action, change);
  }

  /** An earlier invocation left its statement running. */
  private async follow(action: Action): Promise<void> {
    const attempt = this.attemptAt(action);
    const left = (action.sql?.length ?? 0) > 1 ? ', and any statements after it were not run' : '';
    const change = await runSql(this.context, { ...attempt, deadlineMs: this.context.deadlineMs }, []).then(
      (): Change => ({
        outcome: 'unknown',
        message: `A statement took longer than a worker lives, so its answer was not seen${left}.`,
      }),
      (error) => this.endingBy(error, attempt),
    );
    await this.finish(action, change);
  }

  private endingBy(error: unknown, { action, signal }: Attempt): Change {
    if (error instanceof OutOfTime)
      return action.sql ? {} : { outcome: 'unknown', message: 'Its answer took longer than a worker lives.' };
    if (!signal.aborted) return { outcome: 'failed', message: excerpt(messageOf(error), 500) };
    const isKilled = action.sql && !isPooled(targetOfAction(this.context.plan, action, this.loaded));
    const why = this.stopping.signal.aborted
      ? messageOf(this.stopping.signal.reason)
      : 'the trial was cut short';
    const fate = isKilled
      ? 'was ended on the server'
      : 'its connection was closed, which may not have ended it';
    return { outcome: 'stopped', message: `It was still running when ${why}, and ${fate}.` };
  }

  private finish(action: Action, change: Change): Promise<void> {
    const durationMs = Math.max(this.now() - this.note(action, {}).startMs, 0);
    return this.save(
      action,
      change.outcome && change.outcome !== 'skipped' ? { ...change, durationMs } : change,
    );
  }
}
