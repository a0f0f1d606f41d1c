import { verbOf } from '../../../../shared/base/sql/code.ts';
import type { Answer, Examiner } from '../../diff/examiner.ts';
import type { Program } from '../../engine/program.ts';
import { said } from '../network-errors.ts';
import { type DigestColumn, ResultDigest } from '../sql/result-digest.ts';
import type { Admin, Column } from './admin.ts';
import { READ_ONLY, type ServerError, WORTH_RETRYING, withoutValues } from './explain.ts';
import { columnValue, DOUBLE, FLOAT, NUMERIC, render } from './literals.ts';
import { setUpSession } from './postgres-driver.ts';
import { EXPLAINABLE, refusalOf } from './preflight.ts';

/** For the one transaction, so that nothing stays behind in a pooler. */
const GUARDS =
  "SELECT set_config('transaction_read_only', 'on', true), set_config('statement_timeout', '10s', true)";
const TOO_SLOW = ['57014', ...WORTH_RETRYING];
/** Of a copy that lets variants stand side by side. */
const COPY_SUFFIX = /_[\da-f]{8}(?=$|_)/;
const KINDS: Record<number, DigestColumn['kind']> = {
  [FLOAT]: 'float',
  [DOUBLE]: 'double',
  [NUMERIC]: 'fraction',
};

export interface PlanNode {
  'Node Type': string;
  Alias?: string;
  'Relation Name'?: string;
  'Index Name'?: string;
  Plans?: PlanNode[];
}

const indexesIn = (node: PlanNode): string[] =>
  node['Index Name']
    ? [node['Index Name']]
    : (node.Plans ?? []).filter((own) => own['Node Type'].startsWith('Bitmap')).flatMap(indexesIn);

/** EXPLAIN, cut down to how each table is read. Estimates of rows and cost are no part of it. */
export function planLines(node: PlanNode): string[] {
  const below = (node.Plans ?? []).flatMap(planLines);
  if (!node['Relation Name'] || node['Node Type'] === 'ModifyTable') return below;
  const access =
    node['Node Type'] === 'Seq Scan' ? 'full scan' : node['Node Type'].replace(' Heap', '').toLowerCase();
  const indexes = [...new Set(indexesIn(node).map((name) => name.replace(COPY_SUFFIX, '')))].sort();
  const table = (node.Alias ?? node['Relation Name']).replace(COPY_SUFFIX, '');
  return [`${table}: ${access}${indexes.length ? ` on ${indexes.join(', ')}` : ''}`, ...below];
}

const digestColumn = ({ name, dataTypeID }: Column): DigestColumn => ({
  name,
  isExpression: false,
  kind: KINDS[dataTypeID] ?? 'other',
  toValue: (bytes) => columnValue(bytes.toString(), dataTypeID),
});

const refusalText = (error: ServerError): string =>
  `${said({ message: withoutValues(error) })} (SQLSTATE ${error.code})`;

export async function examinerOf(admin: Admin, program: Program): Promise<Examiner> {
  await setUpSession(admin, program);
  return {
    textOf: ({ statement, values }) => render(statement, values),
    async refusalOf(drawn) {
      const error = await refusalOf(admin, drawn, `on target ${admin.target.name}`);
      return error && refusalText(error);
    },
    async planOf(sql) {
      if (!EXPLAINABLE.includes(verbOf(sql)) || verbOf(sql) === 'INSERT') return undefined;
      const [row] = (await admin.tryQuery([GUARDS, `EXPLAIN (FORMAT JSON, COSTS OFF) ${sql}`])) ?? [];
      const lines = row ? planLines(JSON.parse(row['QUERY PLAN'] ?? '')[0].Plan) : [];
      return lines.length ? lines : undefined;
    },
    // Each read is a read-only transaction of its own.
    beginReads: async () => {},
    setClock: async () => false,
    async read(sql, digits): Promise<Answer> {
      const digest = new ResultDigest(digits);
      const reply = await admin.orRefusal(
        admin.raw([GUARDS, sql], {
          onColumns: (columns) => digest.begin(columns.map(digestColumn)),
          onRow: (values) => digest.add(values.map((text) => (text === null ? null : Buffer.from(text)))),
        }),
      );
      if (!('code' in reply)) return digest.end();
      if (reply.code === READ_ONLY) return 'writes';
      return TOO_SLOW.includes(reply.code) ? 'too slow' : { refusal: refusalText(reply) };
    },
  };
}
