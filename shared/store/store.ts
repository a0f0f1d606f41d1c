import type { StoredKey } from '../keys.ts';
import type { SecretStore } from '../secrets.ts';
import type { Target } from '../targets/target.ts';
import { JobStore } from './job-store.ts';
import { QueueStore } from './queue-store.ts';
import { Registry } from './registry.ts';
import { ResultStore } from './result-store.ts';
import { SignalStore } from './signal-store.ts';
import type { Table } from './table.ts';
import { TaskStore } from './task-store.ts';

export interface Store {
  jobs: JobStore;
  signals: SignalStore;
  queue: QueueStore;
  tasks: TaskStore;
  results: ResultStore;
  targets: Registry<Target>;
  keys: Registry<StoredKey>;
}

export function createStore(table: Table): Store {
  return {
    jobs: new JobStore(table),
    signals: new SignalStore(table),
    queue: new QueueStore(table),
    tasks: new TaskStore(table),
    results: new ResultStore(table),
    targets: new Registry(table, 'targets'),
    keys: new Registry(table, 'keys'),
  };
}

/** All that a handler needs from its host. */
export interface Services {
  store: Store;
  secrets: SecretStore;
}
