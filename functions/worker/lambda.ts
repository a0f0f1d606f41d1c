import { logged } from '../../shared/aws/logged.ts';
import { awsSecrets } from '../../shared/aws/secrets-manager.ts';
import { workerStore } from '../../shared/aws/store.ts';
import type { AdminTask, Task } from '../../shared/store/messages.ts';
import { runAdminTask } from './admin-tasks.ts';
import { work } from './worker.ts';

const services = { store: workerStore(), secrets: awsSecrets() };

export const handler = logged(
  (event: Task | AdminTask) => event,
  async (event) => ('adminTask' in event ? runAdminTask(event, services) : work(event, services)),
);
