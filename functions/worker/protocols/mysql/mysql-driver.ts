import type { Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { must } from '../../../../shared/base/errors.ts';
import { excerpt } from '../../../../shared/base/text/format.ts';
import type { Driver, Listener, Session } from '../../engine/driver.ts';
import type { Program, Statement } from '../../engine/program.ts';
import { withinTime } from '../network-errors.ts';
import type { Servers } from '../protocol.ts';
import type { Sender } from './admin.ts';
import {
  Admin,
  type Identity,
  killAbandoned,
  LOGIN_GRACE_MS,
  type PreparedStatement,
  withAdmin,
} from './admin.ts';
import { type Endpoint, hangUp } from './connect.ts';
import { DirectSession } from './direct-session.ts';
import {
  CANNOT_PREPARE,
  CONNECTION_LOST,
  type DriverError,
  explainQueryError,
  withoutValues,
} from './explain.ts';
import { withPlaceholders } from './literals.ts';
import { PlainSession } from './plain-session.ts';

type OnSocket = (socket: Socket) => void;

/** The newest are kept, and killed first. Older ones have most likely ended. */
const MAX_ABANDONED = 10_000;

/** The server then refuses what reading the SQL cannot see, such as a function that writes. */
export async function makeReadOnly(admin: Admin): Promise<void> {
  await admin.query('make a session read-only', 'SET SESSION TRANSACTION READ ONLY');
}

export async function setUpSession(admin: Admin, { session, unsetModes }: Program): Promise<void> {
  const kept = admin.modes.filter((mode) => !unsetModes.includes(mode));
  if (kept.length < admin.modes.length)
    await admin.query('set sql_mode', 'SET sql_mode = ?', { values: [kept.join()] });
  if (!admin.target.allowWrites) await makeReadOnly(admin);
  for (const sql of session) await admin.query(`run "${excerpt(sql, 200)}" (session set-up)`, sql);
  const [mode] = session.length ? ((await admin.tryQuery('SELECT @@sql_mode AS modes')) ?? []) : [];
  if (mode) admin.modes = String(mode.modes).split(',');
}

async function prepareAll(admin: Admin, statements: Statement[]): Promise<PreparedStatement[]> {
  const byIndex: PreparedStatement[] = [];
  for (const statement of statements.filter(({ prepared }) => prepared)) {
    const sql = withPlaceholders(statement);
    try {
      byIndex[statement.index] = await admin.prepare(sql);
    } catch (error) {
      if ((error as DriverError).errno !== CANNOT_PREPARE)
        throw explainQueryError(error as DriverError, admin.target, `prepare "${excerpt(sql)}"`);
    }
  }
  return byIndex;
}

/** Sends each operation to the server that is meant for it. */
function splitSession(primary: Session, replica: Session): Session {
  let current = primary;
  return {
    send(statement, values) {
      current = statement.readOnly ? replica : primary;
      current.send(statement, values);
    },

    close(isBusy) {
      for (const session of [primary, replica]) session.close(isBusy && session === current);
    },
  };
}

export function createMysqlDriver(
  { shards, replicas }: Servers<Endpoint>,
  program: Program,
  kind: 'direct' | 'mysql2',
): Driver {
  const abandoned = new Map<Endpoint, Identity[]>();
  const slowPaths = new Set<string>();
  const closing = new Set<Promise<void>>();
  const opening = new Set<Promise<unknown>>();
  const seenThrough = <Result>(login: Promise<Result>): Promise<Result> => {
    opening.add(login);
    return login.finally(() => opening.delete(login));
  };
  const forReplica = program.statements.filter(({ readOnly }) => readOnly && replicas.length > 0);
  const forPrimary = program.statements.filter((statement) => !forReplica.includes(statement));

  async function open(
    endpoint: Endpoint,
    statements: Statement[],
    listener: Listener,
    onSocket: OnSocket,
  ): Promise<Session> {
    let isOpen = false;
    // A socket can report its end more than once, and after it was closed on purpose.
    const gate: Listener = {
      meters: listener.meters,
      replied: (replyKind, read, changed) => isOpen && listener.replied(replyKind, read, changed),
      refused: (fault) =>
        isOpen &&
        listener.refused(
          program.hasSamples
            ? { ...fault, message: withoutValues({ ...fault, errno: Number(fault.code) }) }
            : fault,
        ),
      lost: (fault) => isOpen && listener.lost(fault),
    };
    const sender: Sender = kind === 'direct' ? new DirectSession(gate, slowPaths) : new PlainSession(gate);
    const options = sender.connectOptions(endpoint.target.tls.mode !== 'disabled');
    const admin = await Admin.open(endpoint, {
      ...options,
      onSocket(socket) {
        options.onSocket?.(socket);
        onSocket(socket);
      },
    });
    try {
      await setUpSession(admin, program);
      sender.takeOver(admin, await prepareAll(admin, statements));
    } catch (error) {
      await admin.close();
      throw error;
    }
    const { link, identity } = admin;
    link.socket.once('close', () => gate.lost(CONNECTION_LOST));
    isOpen = true;
    return {
      send: (statement, values) => sender.send(statement, values),

      close(isBusy) {
        isOpen = false;
        if (isBusy) link.socket.destroy();
        if (isBusy && identity)
          abandoned.set(endpoint, [identity, ...(abandoned.get(endpoint) ?? []).slice(0, MAX_ABANDONED)]);
        const closed: Promise<void> = hangUp(link).then(() => void closing.delete(closed));
        closing.add(closed);
      },
    };
  }

  async function connect(connection: number, listener: Listener, onSocket: OnSocket): Promise<Session> {
    const among = (endpoints: Endpoint[]): Endpoint =>
      must(endpoints[connection % endpoints.length], 'a server');
    if (forReplica.length === 0) return open(among(shards), forPrimary, listener, onSocket);
    if (forPrimary.length === 0) return open(among(replicas), forReplica, listener, onSocket);

    // Until both are open, the loss of the first is a failure to connect.
    let isHalfLost = false;
    let onLost: Listener['lost'] = () => {
      isHalfLost = true;
    };
    const relay: Listener = {
      meters: listener.meters,
      replied: (replyKind, read, changed) => listener.replied(replyKind, read, changed),
      refused: (fault) => listener.refused(fault),
      lost: (fault) => onLost(fault),
    };
    const primary = await open(among(shards), forPrimary, relay, onSocket);
    const replica = await open(among(replicas), forReplica, relay, onSocket).catch((error) => {
      primary.close(false);
      throw error;
    });
    const session = splitSession(primary, replica);
    if (isHalfLost) {
      session.close(false);
      throw explainQueryError(CONNECTION_LOST, among(shards).target, 'keep a connection open');
    }
    onLost = (fault) => listener.lost(fault);
    return session;
  }

  return {
    connect: (connection, listener, timeoutMs) =>
      seenThrough(
        withinTime(must(shards[0], 'a server').target, timeoutMs, (onSocket) =>
          connect(connection, listener, onSocket),
        ),
      ),
    slowPaths,
    roundTripMs: () =>
      seenThrough(
        withAdmin(must(shards[0], 'a server'), new AbortController().signal, (admin) => admin.roundTripMs()),
      ),
    async finish() {
      // A client that has closed hangs up as soon as its login ends.
      if (opening.size)
        await Promise.race([
          Promise.allSettled(opening).then(() => nextTurn()),
          sleep(LOGIN_GRACE_MS, null, { ref: false }),
        ]);
      await Promise.all(closing);
      await Promise.all([...abandoned].map(([endpoint, identities]) => killAbandoned(endpoint, identities)));
    },
  };
}
