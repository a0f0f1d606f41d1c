import { must } from '../../../shared/base/errors.ts';
import type { TableChange } from '../../../shared/contract/result.ts';
import { addressOf } from '../../../shared/contract/targets/address.ts';
import type { ServerInfo } from '../../../shared/contract/targets/target.ts';
import { undiffedVariants } from '../../../shared/planning/diff-pairs.ts';
import { workerSetsOf } from '../../../shared/planning/fleet.ts';
import { datasetKey } from '../../../shared/planning/job-plan.ts';
import type { ServerFacts } from '../../../shared/planning/shared-servers.ts';
import { ALONE } from '../../../shared/planning/trial-timing.ts';
import { variantsOn } from '../../../shared/planning/variants.ts';
import type { TaskOutcome } from '../../../shared/store/messages.ts';
import {
  insertedTables,
  mergeTableKeys,
  type TableKeys,
} from '../../../shared/workloads/custom/fresh-keys.ts';
import { isReadOnly } from '../../../shared/workloads/plan.ts';
import { accessTo, sqlServersOf } from '../access.ts';
import { laggingReplica } from '../datasets/replicas.ts';
import { staleProcedures } from '../datasets/routines.ts';
import { fewChanges, findTableChanges, needsOf } from '../datasets/table-needs.ts';
import { takeInventory } from '../datasets/tables.ts';
import { checkActions } from '../drills/perform.ts';
import { isUnknownDatabase } from '../protocols/network-errors.ts';
import type { Servers, SqlConnection, SqlServer } from '../protocols/protocol.ts';
import { loadProtocol } from '../protocols/registry.ts';
import { checkVariables } from '../setups/check-setups.ts';
import { restoreServerOf } from '../setups/restore.ts';
import { zoneOf } from '../zone.ts';
import type { TaskContext } from './task-context.ts';

interface Inspection extends TaskContext<'inspect'> {
  servers: Servers<SqlServer>;
  /** The datasets that some server does not have whole. */
  unfit: Set<string>;
  changes: TableChange[];
  tableKeys: TableKeys[];
  /** Of the first server. */
  facts?: ServerFacts;
}

function checkRoom(
  db: SqlConnection,
  { plan, servers }: Inspection,
  role: 'shards' | 'replicas',
): Promise<ServerFacts> {
  const needs = plan.cells.flatMap(({ target, variant, connections }) => {
    const hasReads = variant.plan.operations.some(({ readOnly }) => readOnly);
    const isUsed = role === 'replicas' ? hasReads : !(servers.replicas.length && isReadOnly(variant.plan));
    if (target.name !== db.target.name || !isUsed) return [];
    return {
      variant,
      connections: Math.ceil(connections / servers[role].length) * workerSetsOf(plan, ALONE),
    };
  });
  return db.checkRoom(needs);
}

async function inspectShard(shard: SqlServer, inspection: Inspection): Promise<ServerInfo> {
  const { plan, task, signal, unfit, changes } = inspection;
  const look = async (db: SqlConnection): Promise<ServerInfo> => {
    const facts = await checkRoom(db, inspection, 'shards');
    inspection.facts ??= facts;
    const situation = { db, inventory: await takeInventory(db), jobId: task.jobId, mode: plan.spec.dataset };
    const datasets = new Map(
      variantsOn(plan, shard.target).map((variant) => [variant.dataset, variant.plan.tables]),
    );
    for (const [dataset, tables] of datasets)
      if ((await needsOf(situation, tables)).some((need) => need !== 'nothing')) unfit.add(dataset);
    for (const variant of variantsOn(plan, shard.target))
      if ((await staleProcedures(situation, variant.plan.procedures)).length) unfit.add(variant.dataset);
    const plans = variantsOn(plan, shard.target).map((variant) => variant.plan);
    changes.push(...(await findTableChanges(db, situation.inventory, plans)));
    for (const table of insertedTables(plans)) inspection.tableKeys.push(await db.tableKeys(table));
    return db.serverInfo();
  };
  const server = await shard.withConnection(signal, look).catch(async (error) => {
    if (!isUnknownDatabase(error) || !shard.target.allowWrites || plan.spec.dataset === 'existing')
      throw error;
    await shard.withConnection(signal, (db) => db.createDatabase(), { withoutDatabase: true });
    return shard.withConnection(signal, look);
  });
  // The others are checked once their tables exist.
  for (const variant of undiffedVariants(plan, shard.target).filter(({ dataset }) => !unfit.has(dataset)))
    await shard.withConnection(signal, (db) => db.checkStatements(variant));
  return server;
}

/** Checks one target against all that the job will ask of it, and finds the datasets that it already has. */
export async function inspect(context: TaskContext<'inspect'>): Promise<TaskOutcome> {
  const { plan, task, signal, secrets } = context;
  const target = must(plan.targets[task.index], 'a target for each task');
  const servers = await sqlServersOf(secrets, target);
  const [first] = servers.shards;
  // What a dead job left would pass for the server's own state.
  if (first) await restoreServerOf(target, context);
  await checkActions(context, target);
  const inspection: Inspection = { ...context, servers, unfit: new Set(), changes: [], tableKeys: [] };
  const { unfit, changes } = inspection;

  const found: ServerInfo[] = [];
  for (const shard of servers.shards) found.push(await inspectShard(shard, inspection));
  const inspectReplica = (db: SqlConnection): Promise<ServerInfo> =>
    checkRoom(db, inspection, 'replicas').then(() => db.serverInfo());
  for (const replica of servers.replicas)
    found.push(await replica.withConnection(signal, inspectReplica, { withoutDatabase: true }));
  const tlsAddresses = [...servers.shards, ...servers.replicas]
    .filter((_, index) => found[index]?.tls)
    .map((one) => addressOf(one.target));
  for (const variant of variantsOn(plan, target))
    if (await laggingReplica(servers, variant.plan.tables, signal)) unfit.add(variant.dataset);

  const sessionVariables = first && (await checkVariables(first, plan.spec, context));

  const fit = variantsOn(plan, target).filter(({ dataset }) => !unfit.has(dataset));
  const server =
    found[0] ?? (await (await loadProtocol(target)).check(await accessTo(secrets, target), signal));
  return {
    inspected: {
      server: { ...server, zone: await zoneOf(target.host) },
      facts: inspection.facts && { ...inspection.facts, sessionVariables, tlsAddresses },
      tableKeys: mergeTableKeys(inspection.tableKeys),
      ready: [...new Set(fit.map((variant) => datasetKey({ target, variant })))],
      ...(changes.length > 0 && { tableChanges: fewChanges(changes) }),
    },
  };
}
