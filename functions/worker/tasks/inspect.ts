import { DbswarmError, must } from '../../../shared/errors.ts';
import { datasetKey } from '../../../shared/jobs/job-plan.ts';
import type { TaskOutcome } from '../../../shared/jobs/messages.ts';
import { quoteName } from '../../../shared/workloads/sql-text.ts';
import { takeInventory } from '../data/mark.ts';
import { surveyTables } from '../data/survey.ts';
import { type Admin, withAdmin } from '../mysql/admin.ts';
import { checkRoom, vetStatements } from '../mysql/preflight.ts';
import { readLimits, readServerInfo } from '../mysql/server-facts.ts';
import { endpointOf, type TaskContext } from './task-context.ts';

export const isUnknownDatabase = (error: unknown): boolean =>
  error instanceof DbswarmError && error.code === 'unknown_database';

/** Checks one target against all that the job will ask of it, and finds the datasets that it already has. */
export async function inspect(context: TaskContext<'inspect'>): Promise<TaskOutcome> {
  const { plan, task, signal } = context;
  const target = must(plan.targets[task.index], 'a target for each task');
  const endpoint = await endpointOf(context, target);

  const look = async (admin: Admin): Promise<TaskOutcome> => {
    const limits = await readLimits(admin);
    for (const cell of plan.cells) if (cell.target.name === target.name) checkRoom(cell, limits);

    const survey = {
      admin,
      inventory: await takeInventory(admin),
      jobId: task.jobId,
      mode: plan.spec.dataset,
    };
    const isWhole = new Map<string, boolean>();
    for (const variant of plan.variants) {
      const key = datasetKey({ target, variant });
      if (!isWhole.has(key)) {
        const needs = await surveyTables(survey, variant.plan.tables);
        isWhole.set(
          key,
          needs.every((need) => need === 'nothing'),
        );
      }
      // The others are vetted once their tables exist.
      if (isWhole.get(key)) await vetStatements(admin, variant);
    }
    const ready = [...isWhole.keys()].filter((key) => isWhole.get(key));
    return { inspected: { server: await readServerInfo(admin), ready } };
  };

  try {
    return await withAdmin(endpoint, signal, look);
  } catch (error) {
    if (!isUnknownDatabase(error) || !target.allowWrites || plan.spec.dataset === 'existing') throw error;
  }
  const create = `CREATE DATABASE IF NOT EXISTS ${quoteName(target.database)}`;
  await withAdmin(endpoint, signal, (admin) => admin.query(`create database ${target.database}`, create), {
    withoutDatabase: true,
  });
  return withAdmin(endpoint, signal, look);
}
