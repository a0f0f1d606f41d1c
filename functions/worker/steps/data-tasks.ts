// The three steps that give a target its data: stage the tables, load their chunks, finish them.
import { failed } from '../../../shared/base/errors.ts';
import type { Variant } from '../../../shared/planning/factors.ts';
import { workTimeMs } from '../../../shared/planning/fleet.ts';
import { cellNamed } from '../../../shared/planning/job-plan.ts';
import type { DataPhase, LoadOrder } from '../../../shared/store/job-record.ts';
import type { TaskOutcome } from '../../../shared/store/messages.ts';
import { type MysqlAccess, mysqlAccess } from '../access.ts';
import { finishLoad } from '../datasets/finish-load.ts';
import { loadShare } from '../datasets/load.ts';
import { LONG_TIMEOUT_MS, OutOfTime, runLongStatement } from '../datasets/long-statements.ts';
import { takeInventory } from '../datasets/mark.ts';
import { awaitReplicas } from '../datasets/replicas.ts';
import { stage } from '../datasets/stage.ts';
import { withAdmin } from '../protocols/mysql/admin.ts';
import { vetStatements } from '../protocols/mysql/preflight.ts';
import type { TaskContext } from './task-context.ts';

type Context = TaskContext<DataPhase>;

const PROGRESS_EVERY_MS = 1000;

async function stageAll(
  context: Context,
  access: MysqlAccess,
  { dataset, plan: { tables } }: Variant,
): Promise<TaskOutcome> {
  const { plan, task, signal } = context;
  const total: LoadOrder = { tables: 0, chunks: 0, rowsTotal: 0, rowsLoaded: 0 };
  // A table that one shard keeps may still hold what was altered in it.
  let everywhere = tables.map(({ name }) => name);
  for (const endpoint of access.shards) {
    const { order, recreated } = await withAdmin(endpoint, signal, async (admin) =>
      stage(
        { admin, inventory: await takeInventory(admin), jobId: task.jobId, mode: plan.spec.dataset },
        tables,
      ),
    );
    everywhere = everywhere.filter((name) => recreated.includes(name));
    total.tables = Math.max(total.tables, order.tables);
    total.chunks = Math.max(total.chunks, order.chunks);
    total.rowsTotal += order.rowsTotal;
    total.rowsLoaded += order.rowsLoaded;
    for (const variant of plan.variants.filter((user) => user.dataset === dataset)) {
      await withAdmin(endpoint, signal, (admin) => vetStatements(admin, variant));
    }
  }
  if (total.tables === 0) await awaitReplicas(access, tables, context);
  return { order: total, recreated: everywhere };
}

async function loadAll(
  context: Context,
  access: MysqlAccess,
  { plan: { tables, prepared } }: Variant,
): Promise<TaskOutcome> {
  const mayPrepare = prepared && context.plan.spec.driver === 'direct';
  const { store, task, step, signal, deadlineMs } = context;
  let rowsLoaded = (await store.tasks.state(task))?.rowsLoaded ?? 0;
  let reportedAtMs = 0;
  const report = async (): Promise<void> => {
    reportedAtMs = Date.now();
    await store.tasks.report(task, { rowsLoaded });
    const states = await store.tasks.states(task.jobId, task.step);
    await store.signals.set(task.jobId, {
      live: {
        step: task.step,
        rowsLoaded: states.reduce((sum, state) => sum + (state.rowsLoaded ?? 0), 0),
      },
    });
  };
  for (const endpoint of access.shards) {
    await withAdmin(endpoint, signal, async (admin) => {
      for await (const rows of loadShare(
        admin,
        tables,
        { index: task.index, tasks: step.tasks },
        mayPrepare,
      )) {
        rowsLoaded += rows;
        const isOutOfTime = Date.now() > deadlineMs;
        if (isOutOfTime || Date.now() - reportedAtMs > PROGRESS_EVERY_MS) await report();
        if (isOutOfTime) throw new OutOfTime();
      }
    });
  }
  return {};
}

async function finishAll(context: Context, access: MysqlAccess, { plan }: Variant): Promise<TaskOutcome> {
  const { task, step, signal } = context;
  const tables = plan.tables.filter((_, index) => index % step.tasks === task.index);
  for (const endpoint of access.shards) {
    await withAdmin(endpoint, signal, async (admin) => {
      for (const table of tables)
        await runLongStatement(admin, endpoint, table.name, context, () => finishLoad(admin, table));
    });
  }
  await awaitReplicas(access, tables, context);
  return {};
}

const PHASES = { stage: stageAll, load: loadAll, finish: finishAll };

export async function runDataTask(context: Context): Promise<TaskOutcome> {
  const { plan, step, task, secrets } = context;
  const { target, variant } = cellNamed(plan, step.cell);
  if (target.protocol !== 'mysql') throw new Error('Only a database has data to load.');
  try {
    return await PHASES[step.kind](context, await mysqlAccess(secrets, target), variant);
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    // A load gains a chunk each time. The others can go round for ever, if the server drops what is left running.
    if (step.kind === 'load' || (task.part ?? 0) * workTimeMs(plan.host) < LONG_TIMEOUT_MS)
      return { resumeAtMs: Date.now() };
    throw failed(
      'dataset_not_whole',
      `Target ${target.name} did not finish indexing or replicating its data within a day.`,
    );
  }
}
