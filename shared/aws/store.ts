import { SignalStore, type Signals } from '../store/signal-store.ts';
import { createStore, type Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { setting } from './environment.ts';
import { LEASE_GRACE_MS } from './executions.ts';
import { bucketContents } from './upload-bucket.ts';

class SignalsWithGrace extends SignalStore {
  override async get(jobId: string): Promise<Signals | undefined> {
    const signals = await super.get(jobId);
    return signals && { ...signals, leaseUntilMs: signals.leaseUntilMs + LEASE_GRACE_MS };
  }
}

/** For workers, which renew a lease by the time that it really has left. */
export const workerStore = (): Store => createStore(new Table(setting('DBSWARM_TABLE')), bucketContents());

/** For every other function, any of which may take a job for dead. */
export function awsStore(table = new Table(setting('DBSWARM_TABLE'))): Store {
  const store = createStore(table, bucketContents());
  return { ...store, signals: new SignalsWithGrace(table, store.bell) };
}
