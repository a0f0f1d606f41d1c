import type { Channel } from '../contract/channels.ts';
import type { StoredKey } from '../contract/keys.ts';
import type { Target, TargetSecret } from '../contract/targets/target.ts';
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

export interface SecretStore {
  /** Gives the reference to read it by. */
  put(name: string, value: object): Promise<string>;
  get(ref: string): Promise<unknown>;
  delete(ref: string): Promise<void>;
}

export async function secretOf(secrets: SecretStore, target: Target): Promise<TargetSecret> {
  return target.secretRef ? ((await secrets.get(target.secretRef)) as TargetSecret) : {};
}
