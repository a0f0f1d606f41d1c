// The three steps that give a target its data: stage the tables, load their chunks, seal them.
import { cellNamed } from '../../../shared/jobs/job-plan.ts';
import type { DataPhase } from '../../../shared/jobs/job-record.ts';
import type { TaskOutcome } from '../../../shared/jobs/messages.ts';
import { loadShare } from '../data/load.ts';
import { takeInventory } from '../data/mark.ts';
import { seal } from '../data/seal.ts';
import { stage } from '../data/stage.ts';
import { withAdmin } from '../mysql/admin.ts';
import { vetStatements } from '../mysql/preflight.ts';
import { endpointOf, type TaskContext } from './task-context.ts';

const PROGRESS_EVERY_MS = 400;

export async function runDataTask(context: TaskContext<DataPhase>): Promise<TaskOutcome> {
  const { plan, step, task, signal } = context;
  const { target, variant } = cellNamed(plan, step.cell);
  const { tables } = variant.plan;

  return withAdmin(await endpointOf(context, target), signal, async (admin) => {
    if (step.kind === 'stage') {
      const inventory = await takeInventory(admin);
      const order = await stage({ admin, inventory, jobId: task.jobId, mode: plan.spec.dataset }, tables);
      for (const user of plan.variants)
        if (user.dataset === variant.dataset) await vetStatements(admin, user);
      return { order };
    }
    if (step.kind === 'load')
      await reportProgress(context, loadShare(admin, tables, { index: task.index, tasks: step.tasks }));
    else
      for (const [index, table] of tables.entries())
        if (index % step.tasks === task.index) await seal(admin, table);
    return {};
  });
}

async function reportProgress({ store, task }: TaskContext, chunks: AsyncIterable<number>): Promise<void> {
  let rowsLoaded = 0;
  let reportedAtMs = 0;
  for await (const rows of chunks) {
    rowsLoaded += rows;
    if (Date.now() - reportedAtMs < PROGRESS_EVERY_MS) continue;
    reportedAtMs = Date.now();
    await store.tasks.report(task, { rowsLoaded });
    const states = await store.tasks.states(task.jobId, task.step);
    const total = states.reduce((sum, state) => sum + (state.rowsLoaded ?? 0), 0);
    await store.signals.setLive(task.jobId, { step: task.step, rowsLoaded: total });
  }
}
