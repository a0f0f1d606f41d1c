import { excerpt } from '../../../shared/text/format.ts';
import type { Driver, Listener, Session } from '../engine/driver.ts';
import type { Program, Statement } from '../engine/program.ts';
import type { Value } from '../values/generators.ts';
import { Admin, type Identity, killAbandoned, withAdmin } from './admin.ts';
import { type ConnectOptions, type Endpoint, hangUp } from './connect.ts';
import { DirectSession } from './direct-session.ts';
import { CONNECTION_LOST, explainQueryError } from './explain.ts';
import { withPlaceholders } from './literals.ts';
import { PlainSession } from './plain-session.ts';

/** The part in which the two drivers differ. */
export interface Sender {
  connectOptions(isTls: boolean): ConnectOptions;
  /** `statementIds` are the server's, by the statement's index. */
  takeOver(admin: Admin, statementIds: number[]): void;
  send(statement: Statement, values: Value[]): void;
  query(sql: string): void;
}

async function prepareAll(admin: Admin, { statements }: Program): Promise<number[]> {
  const ids: number[] = [];
  for (const statement of statements.filter(({ prepared }) => prepared)) {
    const sql = withPlaceholders(statement);
    const { id } = await admin.prepare(sql).catch((error) => {
      throw explainQueryError(error, admin.target, `prepare "${excerpt(sql)}"`);
    });
    ids[statement.index] = id;
  }
  return ids;
}

export function createMysqlDriver(endpoint: Endpoint, program: Program, kind: 'direct' | 'mysql2'): Driver {
  const abandoned: Identity[] = [];
  const closing = new Set<Promise<void>>();

  async function connect(_connection: number, listener: Listener): Promise<Session> {
    let isOpen = false;
    // A socket can report its end more than once, and after it was closed on purpose.
    const gate: Listener = {
      replied: (replyKind) => isOpen && listener.replied(replyKind),
      refused: (fault) => isOpen && listener.refused(fault),
      lost: (fault) => isOpen && listener.lost(fault),
    };
    const sender: Sender = kind === 'direct' ? new DirectSession(gate) : new PlainSession(gate);
    const admin = await Admin.open(endpoint, sender.connectOptions(endpoint.target.tls.mode !== 'disabled'));
    try {
      sender.takeOver(admin, await prepareAll(admin, program));
    } catch (error) {
      await admin.close();
      throw error;
    }
    const { link, identity } = admin;
    link.socket.once('close', () => gate.lost(CONNECTION_LOST));
    isOpen = true;
    return {
      send: (statement, values) => sender.send(statement, values),
      rollBack: () => sender.query('ROLLBACK'),
      close(isBusy) {
        isOpen = false;
        if (isBusy) link.socket.destroy();
        if (isBusy && identity) abandoned.push(identity);
        const closed: Promise<void> = hangUp(link).then(() => void closing.delete(closed));
        closing.add(closed);
      },
    };
  }

  return {
    connect,
    roundTripMs: () => withAdmin(endpoint, new AbortController().signal, (admin) => admin.roundTripMs()),
    async finish() {
      await Promise.all(closing);
      await killAbandoned(endpoint, abandoned);
    },
  };
}
