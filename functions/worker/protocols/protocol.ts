// All that a worker asks of a protocol. Its errors come classified: as a `Fault` in the timed loop, and as a
// `DbswarmError` with a code everywhere else.

import type { Observation, Reading } from '../../../shared/analysis/evidence/readings.ts';
import type { StatementDigest } from '../../../shared/contract/digests.ts';
import type { JobSpec } from '../../../shared/contract/job.ts';
import { nodeName } from '../../../shared/contract/targets/address.ts';
import type {
  ServerInfo,
  SqlTarget,
  Target,
  TargetCheck,
  TargetSecret,
} from '../../../shared/contract/targets/target.ts';
import type { Variant } from '../../../shared/planning/factors.ts';
import type { ServerFacts } from '../../../shared/planning/shared-servers.ts';
import type { TableKeys } from '../../../shared/workloads/custom/fresh-keys.ts';
import type { Operation } from '../../../shared/workloads/plan.ts';
import type { Mark, Tables } from '../datasets/tables.ts';
import type { Examiner } from '../diff/examiner.ts';
import type { Driver } from '../engine/driver.ts';
import type { Program } from '../engine/program.ts';
import type { ServerProcess } from '../evidence/local-process.ts';
import type { Catalog } from '../guards/catalog.ts';
import type { ServerControl } from '../setups/server-control.ts';

export interface Protocol<Own extends Target = Target> {
  createDriver(access: Access<Own>, program: Program, kind: JobSpec['driver']): Driver;
  /** The statements that put a connection back in order after one of the operation's has failed. */
  undoOf(operation: Operation): string[];
  /** Reaches every server of the target, and describes the first. */
  check(access: Access<Own>, signal: AbortSignal): Promise<ServerInfo & Partial<TargetCheck>>;
  /** Without them there is nothing to load, clean or observe. */
  sqlServers?(access: Access<Own>): Servers<SqlServer>;
}

export interface SqlServer {
  target: SqlTarget;
  /** What it is asked for each kind of evidence, to name in a message if it will not answer. */
  sources: Record<'settings' | 'sessionChanges' | 'status', string>;
  /** Lends a connection. If `signal` fires, the statement that it is running is ended on the server too. */
  withConnection<Result>(
    signal: AbortSignal,
    use: (connection: SqlConnection) => Promise<Result>,
    options?: { withoutDatabase?: boolean },
  ): Promise<Result>;
}

/** A connection for everything outside the timed loop. Null is what the server will not say. */
export interface SqlConnection extends Tables, ServerControl, Catalog {
  serverInfo(): Promise<ServerInfo>;
  /** Throws unless the server has room for each of these, one at a time. Gives what pairing needs to know of it. */
  checkRoom(needs: { variant: Variant; connections: number }[]): Promise<ServerFacts>;
  /** Throws for a statement that would fail, and runs none. It sets up its session, so it is of no use afterwards. */
  checkStatements(variant: Variant): Promise<void>;
  /** It sets up its session too. */
  examiner(program: Program): Promise<Examiner>;
  tableKeys(table: string): Promise<TableKeys>;
  /** Those that have not run in the last `seenWithin` seconds come without their texts. */
  digests(seenWithin: number): Promise<StatementDigest[]>;
  version(): Promise<string | null>;
  settings(): Promise<Observation['settings']>;
  /** Runs SET statements, and gives the settings that they changed. It is of no use afterwards. */
  sessionChanges(statements: string[]): Promise<Observation['settings']>;
  status(): Promise<Reading['status']>;
  metadataLockWaits(): Promise<{ threads: number; waitingChange: string | undefined } | null>;
  /** Of a user's query, which may have millions. It changes nothing, and the connection is of no use afterwards. */
  firstRow(doing: string, sql: string): Promise<Record<string, unknown> | undefined>;
  /** From then on, the server refuses this connection's writes. */
  makeReadOnly(): Promise<void>;
  /** A table of one row, with the column `beat`. It may be there already. */
  createHeartbeat(mark: Mark): Promise<void>;
  process(): Promise<ServerProcess>;
}

/** A target with its secrets, only ever in a worker's memory. It is plain data, for the engine's thread. */
export interface Access<Own extends Target = Target> extends TargetSecret {
  target: Own;
  rdsLogin?: { user: string; password: string };
}

/** One server: the target with that server's address and user in place of its own. */
export interface Endpoint<Own extends SqlTarget = SqlTarget> {
  target: Own;
  password: string | undefined;
}

/** The server of the target's URL is the first shard. */
export type Servers<Server> = Record<'shards' | 'replicas', Server[]>;

export function endpointsOf<Own extends SqlTarget>(access: Access<Own>): Servers<Endpoint<Own>> {
  const { target, password, passwords = {}, rdsLogin } = access;
  const endpointOf = ({ host, port, user, database }: SqlTarget['shards'][number]): Endpoint<Own> => {
    const own = passwords[nodeName({ host, port, user, database })];
    return {
      target: { ...target, host, port, database, user: own === undefined && rdsLogin ? rdsLogin.user : user },
      password: own ?? rdsLogin?.password ?? password,
    };
  };
  return { shards: [target, ...target.shards].map(endpointOf), replicas: target.replicas.map(endpointOf) };
}
