import { verbOf } from '../../../../shared/base/sql/code.ts';
import type { Answer, Examiner } from '../../diff/examiner.ts';
import type { Program } from '../../engine/program.ts';
import { said } from '../network-errors.ts';
import { checkCaptures } from '../sql/preflight.ts';
import { ResultDigest } from '../sql/result-digest.ts';
import type { Admin } from './admin.ts';
import { digestColumn } from './column-values.ts';
import {
  CANNOT_PREPARE,
  type DriverError,
  explainQueryError,
  faultOf,
  isServerError,
  withoutValues,
} from './explain.ts';
import { render, withPlaceholders } from './literals.ts';
import { setUpSession } from './mysql-driver.ts';
import { planLines } from './query-plan.ts';

const READ_SECONDS = 10;
const WRITE_IN_READ_ONLY = 1792;
/** The two servers' time limits, an interruption, an aborted sort, and waits for a lock. */
const TOO_SLOW = [3024, 1969, 1317, 1028, 1205, 1213];
const EXPLAINABLE = ['SELECT', 'TABLE', 'UPDATE', 'DELETE'];

const refusalText = (error: DriverError & { errno: number }): string =>
  `${said({ message: withoutValues(error) })} (error ${error.errno})`;

export async function examinerOf(admin: Admin, program: Program): Promise<Examiner> {
  await setUpSession(admin, program);
  await admin.tryQuery(`SET SESSION max_execution_time = ${1000 * READ_SECONDS}`);
  await admin.tryQuery(`SET SESSION max_statement_time = ${READ_SECONDS}`);
  /** Throws whatever is the connection's fault and not the statement's. */
  const refused = (thrown: unknown): DriverError & { errno: number } => {
    const error = thrown as DriverError;
    if (
      isServerError(error) &&
      !error.fatal &&
      (error.errno === WRITE_IN_READ_ONLY || faultOf(error.errno, '').remedy !== 'reconnect')
    )
      return error;
    throw explainQueryError(error, admin.target, 'answer');
  };
  // Some proxies prepare nothing. Their refusals show when the statements run.
  const canPrepare = await admin.prepare('SELECT 1').then(
    (prepared) => {
      prepared.close();
      return true;
    },
    (error) => !refused(error),
  );
  const textOf: Examiner['textOf'] = ({ statement, values }) =>
    render(statement, values, admin.hasBackslashEscapes);

  return {
    textOf,

    async refusalOf(drawn) {
      if (!canPrepare) return undefined;
      const { statement } = drawn;
      const reply = await admin
        .prepare(statement.prepared ? withPlaceholders(statement) : textOf(drawn))
        .catch(refused);
      if ('errno' in reply) return reply.errno === CANNOT_PREPARE ? undefined : refusalText(reply);
      reply.close();
      checkCaptures(statement, reply.columns, `on target ${admin.target.name}`);
      return undefined;
    },

    async planOf(sql) {
      const rows =
        EXPLAINABLE.includes(verbOf(sql)) && (await admin.tryQuery(`EXPLAIN FORMAT=TRADITIONAL ${sql}`));
      return rows ? planLines(rows) : undefined;
    },

    async beginReads() {
      await admin.query('make a session read-only', 'SET SESSION TRANSACTION READ ONLY');
    },

    setClock: async (seconds) => Boolean(await admin.tryQuery(`SET SESSION timestamp = ${seconds}`)),

    async read(sql, digits): Promise<Answer> {
      const digest = new ResultDigest(digits);
      try {
        await admin.eachRow(
          sql,
          (columns) => digest.begin(columns.map((column) => digestColumn(column, sql))),
          (row) => digest.add(row),
        );
        return digest.end();
      } catch (thrown) {
        const error = refused(thrown);
        if (error.errno === WRITE_IN_READ_ONLY) return 'writes';
        return TOO_SLOW.includes(error.errno) ? 'too slow' : { refusal: refusalText(error) };
      }
    },
  };
}
