import { DbswarmError, must } from '../../../shared/base/errors.ts';
import { quoteName } from '../../../shared/base/sql/rename.ts';
import type { TableChange } from '../../../shared/contract/result.ts';
import type { ServerInfo } from '../../../shared/contract/targets/server-info.ts';
import { workerSetsOf } from '../../../shared/planning/fleet.ts';
import { datasetKey } from '../../../shared/planning/job-plan.ts';
import type { TaskOutcome } from '../../../shared/store/messages.ts';
import { isReadOnly } from '../../../shared/workloads/plan.ts';
import { type MysqlAccess, mysqlAccess } from '../access.ts';
import { takeInventory } from '../datasets/mark.ts';
import { laggingReplica } from '../datasets/replicas.ts';
import { surveyTables } from '../datasets/survey.ts';
import { fewChanges, findTableChanges } from '../datasets/table-changes.ts';
import { probe } from '../protocols/http/http-socket.ts';
import { type Admin, withAdmin } from '../protocols/mysql/admin.ts';
import type { Endpoint } from '../protocols/mysql/connect.ts';
import { checkRoom, vetStatements } from '../protocols/mysql/preflight.ts';
import { readLimits, readServerInfo } from '../protocols/mysql/server-facts.ts';
import type { TaskContext } from './task-context.ts';

type Context = TaskContext<'inspect'>;

export const isUnknownDatabase = (error: unknown): boolean =>
  error instanceof DbswarmError && error.code === 'unknown_database';

async function checkRoomOn(
  admin: Admin,
  { plan }: Context,
  access: MysqlAccess,
  role: 'shards' | 'replicas',
): Promise<void> {
  const limits = await readLimits(admin);
  for (const { target, variant, connections } of plan.cells) {
    const hasReads = variant.plan.operations.some(({ readOnly }) => readOnly);
    const isUsed = role === 'replicas' ? hasReads : !(access.replicas.length && isReadOnly(variant.plan));
    if (target.name !== admin.target.name || !isUsed) continue;
    checkRoom(
      admin.target,
      variant,
      Math.ceil(connections / access[role].length) * workerSetsOf(plan),
      limits,
    );
  }
}

async function ensureDatabase(endpoint: Endpoint, { plan, signal }: Context, error: unknown): Promise<void> {
  const { database, allowWrites } = endpoint.target;
  if (!isUnknownDatabase(error) || !allowWrites || plan.spec.dataset === 'existing') throw error;
  const create = `CREATE DATABASE IF NOT EXISTS ${quoteName(database)}`;
  await withAdmin(endpoint, signal, (admin) => admin.query(`create database ${database}`, create), {
    withoutDatabase: true,
  });
}

interface Findings {
  /** The datasets that some server does not have whole. */
  unfit: Set<string>;
  changes: TableChange[];
}

async function inspectShard(
  endpoint: Endpoint,
  context: Context,
  access: MysqlAccess,
  { unfit, changes }: Findings,
): Promise<ServerInfo> {
  const { plan, task, signal } = context;
  const look = async (admin: Admin): Promise<ServerInfo> => {
    await checkRoomOn(admin, context, access, 'shards');
    const survey = {
      admin,
      inventory: await takeInventory(admin),
      jobId: task.jobId,
      mode: plan.spec.dataset,
    };
    for (const { dataset, plan: workload } of new Map(
      plan.variants.map((variant) => [variant.dataset, variant]),
    ).values()) {
      if ((await surveyTables(survey, workload.tables)).some((need) => need !== 'nothing'))
        unfit.add(dataset);
    }
    const plans = plan.variants.map((variant) => variant.plan);
    changes.push(...(await findTableChanges(admin, survey.inventory, plans)));
    return readServerInfo(admin);
  };
  const server = await withAdmin(endpoint, signal, look).catch(async (error) => {
    await ensureDatabase(endpoint, context, error);
    return withAdmin(endpoint, signal, look);
  });
  // The others are vetted once their tables exist. Each has a connection, since it may set up its session.
  for (const variant of plan.variants.filter(({ dataset }) => !unfit.has(dataset))) {
    await withAdmin(endpoint, signal, (admin) => vetStatements(admin, variant));
  }
  return server;
}

/** Checks one target against all that the job will ask of it, and finds the datasets that it already has. */
export async function inspect(context: Context): Promise<TaskOutcome> {
  const { plan, task, signal, secrets } = context;
  const target = must(plan.targets[task.index], 'a target for each task');
  const unfit = new Set<string>();
  const changes: TableChange[] = [];
  const outcome = (server: ServerInfo): TaskOutcome => {
    const fit = plan.variants.filter(({ dataset }) => !unfit.has(dataset));
    return {
      inspected: {
        server,
        ready: [...new Set(fit.map((variant) => datasetKey({ target, variant })))],
        ...(changes.length > 0 && { tableChanges: fewChanges(changes) }),
      },
    };
  };
  if (target.protocol === 'http') return outcome(await probe(target));

  const access = await mysqlAccess(secrets, target);
  const servers: ServerInfo[] = [];
  for (const endpoint of access.shards)
    servers.push(await inspectShard(endpoint, context, access, { unfit, changes }));
  for (const replica of access.replicas) {
    await withAdmin(replica, signal, (admin) => checkRoomOn(admin, context, access, 'replicas'), {
      withoutDatabase: true,
    });
  }
  for (const variant of plan.variants)
    if (await laggingReplica(access, variant.plan.tables, signal)) unfit.add(variant.dataset);
  return outcome(must(servers[0], 'a server'));
}
