import { logged } from '../../shared/aws/logged.ts';
import { awsSecrets } from '../../shared/aws/secrets.ts';
import { workerStore } from '../../shared/aws/store.ts';
import type { Errand, Task } from '../../shared/jobs/messages.ts';
import { runErrand } from './errands.ts';
import { work } from './worker.ts';

const services = { store: workerStore(), secrets: awsSecrets() };

export const handler = logged(
  (event: Task | Errand) => event,
  async (event) => ('errand' in event ? runErrand(event, services) : work(event, services)),
);
