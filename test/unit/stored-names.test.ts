import { expect, it } from 'vitest';
import { localClientConfig, TABLE_NAME } from '../../cli/embedded/local-services.ts';
import { NEW_RUN_STATE } from '../../shared/store/job-record.ts';
import { Table } from '../../shared/store/table.ts';
import { useLocalServices } from '../support/local-services.ts';
import { definitionOf } from '../support/simulated-jobs.ts';

const services = useLocalServices();

it("keeps a job's record under the names of format 1", async () => {
  const step = { kind: 'finish', tasks: 1, cell: 'c', number: 4, about: 'finish' };
  const runState = { ...NEW_RUN_STATE, step, loading: { next: 'finish' } };
  await services.store.jobs.create(
    { id: 'JOB', labels: {}, runState } as never,
    definitionOf({ targets: 'db' }),
  );
  const stored = await new Table(TABLE_NAME, localClientConfig(services.access)).getDocument({
    pk: 'jobs',
    sk: 'JOB',
  });
  expect(stored).toEqual({
    ...{ id: 'JOB', labels: {} },
    course: { ...runState, step: { ...step, kind: 'seal' }, loading: { next: 'seal' } },
  });
  expect((await services.store.jobs.get('JOB')).runState).toEqual(runState);
});
