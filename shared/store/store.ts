import type { Channel } from '../channels.ts';
import type { StoredKey } from '../keys.ts';
import type { SecretStore } from '../secrets.ts';
import type { Target } from '../targets/target.ts';
import { DeliveryStore } from './delivery-store.ts';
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
  deliveries: DeliveryStore;
  targets: Registry<Target>;
  channels: Registry<Channel>;
  keys: Registry<StoredKey>;
}

export function createStore(table: Table): Store {
  const jobs = new JobStore(table);
  return {
    jobs,
    signals: new SignalStore(table),
    queue: new QueueStore(table),
    tasks: new TaskStore(table),
    results: new ResultStore(table, jobs),
    deliveries: new DeliveryStore(table),
    targets: new Registry(table, 'targets'),
    channels: new Registry(table, 'channels'),
    keys: new Registry(table, 'keys'),
  };
}

/** All that a handler needs from its host. */
export interface Services {
  store: Store;
  secrets: SecretStore;
}
