import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { Traffic } from '../../shared/imports/traffic/traffic.ts';
import { capture } from '../support/capture.ts';

type Line = string | [pid: number, message: string, database?: string];

const DEBIAN = '2026-01-05 10:00:00.123 UTC [PID] app@DB ';
const log = (lines: Line[], prefix = DEBIAN) =>
  lines
    .map((line) => (typeof line === 'string' ? [7, line] : line))
    .map(
      ([pid, message, database = 'shop']) =>
        `${prefix.replace('PID', String(pid)).replace('DB', database)}${message.replaceAll('\n', '\n\t')}\n`,
    )
    .join('');
const said = (sql: string) => `LOG:  statement: ${sql}`;
const stepsOf = ({ operations }) => operations.map(({ steps }) => steps.join('; '));
const valuesOf = ({ files }) => parse(Object.values(files)[0] as string).slice(1);

const INTERLEAVED: Line[] = [
  [1, said('BEGIN ISOLATION LEVEL SERIALIZABLE')],
  [2, 'LOG:  execute <unnamed>: SELECT * FROM b WHERE id = $1'],
  [2, "DETAIL:  parameters: $1 = '5'"],
  [1, 'LOG:  execute S_1/C_2: SELECT *\nFROM a WHERE id = $1'],
  [1, "DETAIL:  Parameters: $1 = '6'"],
  [1, said('END')],
];

it.each([
  [DEBIAN, 'shop'],
  ['2026-01-05 10:00:00.123 CET [PID] ', null],
  ['2026-01-05 10:00:00 UTC:10.0.0.4(51234):app@DB:[PID]:', 'shop'],
  ['2026-01-05 10:00:00 UTC [PID]: [3-1] user=app,db=DB,app=[unknown],client=10.0.0.4 ', 'shop'],
  ['2026-01-05 10:00:00 UTC-677a5820.PID-', null],
])('follows each connection under the prefix %s', async (prefix, database) => {
  const found = await capture(log(INTERLEAVED, prefix).replaceAll('\n', '\r\n'), { piece: 7 });
  expect(found).toMatchObject({ database, statements: 4, used: 4, warnings: [] });
  expect(stepsOf(found).sort()).toEqual([
    'BEGIN; SELECT * FROM a WHERE id = :id; COMMIT',
    'SELECT * FROM b WHERE id = :id',
  ]);
  expect(found.job.workloads[0].with.readOnly).toBe(true);
});

it('makes up no transactions where the log names no connection', async () => {
  const found = await capture(log(INTERLEAVED, ''));
  expect(found).toMatchObject({
    used: 2,
    skipped: { incomplete_transaction: 2 },
    warnings: [{ code: 'no_connections' }],
  });
});

it('puts each parameter in its place, and in no string, name or comment', async () => {
  const found = await capture(
    log([
      `LOG:  00000: execute p: SELECT "a$1""b", c$1 FROM "T" WHERE x = $2 --it's $3\nAND y = $10::text AND z = '$1\\' AND j ? $q$a'b$q$ AND n = $1`,
      `DETAIL:  parameters: $1 = NULL, $2 = 'it''s, $1 = ''no'' ', $10 = 'é\\\nb'`,
      'LOCATION:  exec_execute_message, postgres.c:2187',
    ]),
  );
  expect(stepsOf(found)).toEqual([
    'SELECT "a$1""b", c$1 FROM "T" WHERE x = :x AND y = :y::text AND z = :z AND j ? :j AND n = :n',
  ]);
  expect(valuesOf(found)).toEqual([["'it''s, $1 = ''no'' '", "E'é\\\\\\nb'", "E'$1\\\\'", "'a''b'", 'NULL']]);
});

it('counts a statement once, however many lines its phases and its duration have', async () => {
  const sql = 'SELECT 1 FROM a WHERE id = $1';
  const phases = ['parse', 'bind', 'execute', 'execute fetch from'].flatMap((phase) => [
    `LOG:  duration: 9.000 ms  ${phase} <unnamed>: ${sql}`,
    "DETAIL:  parameters: $1 = '5'",
  ]);
  expect(await capture(log([...phases, 'LOG:  duration: 0.100 ms']))).toMatchObject({
    ...{ used: 1, skipped: { command: 3 } },
    warnings: [{ message: expect.stringContaining('log_min_duration_statement = 0') }],
  });
});

it.each([
  [
    'failed',
    [
      said('SELECT 1/0'),
      [8, 'LOG:  checkpoint starting: time'],
      'ERROR:  division by zero',
      'STATEMENT:  SELECT 1/0',
    ],
  ],
  ['failed', ['ERROR:  division by zero', 'STATEMENT:  SELECT 1/0']],
  ['no_values', ['LOG:  execute p: SELECT * FROM a WHERE id = $1']],
  [
    'no_values',
    ['LOG:  execute p: SELECT * FROM a WHERE id = $1', `DETAIL:  parameters: $1 = '${'x'.repeat(100)}`],
  ],
  ['cut_off', [said("SELECT * FROM a WHERE b = 'x")]],
  ['unknown', [said('SELECT 5 # 3 FROM a')]],
  ['administration', [said('SELECT * FROM pg_stat_activity')]],
  ['administration', [said('SELECT pg_terminate_backend(5)')]],
  ['administration', [said('COPY a FROM STDIN')]],
  ['administration', [[7, said('SELECT 1 FROM heartbeat'), 'rdsadmin']]],
  ['session', [said('SELECT pg_advisory_lock(1)')]],
  ['session', [said('DISCARD ALL')]],
  ['write', [said('WITH gone AS (DELETE FROM a RETURNING *) SELECT * FROM gone')]],
  ['write', [said('SELECT 1 FROM a FOR KEY SHARE')]],
  [
    'password',
    [
      'LOG:  execute p: SELECT id FROM users WHERE hash = crypt($1, hash)',
      "DETAIL:  parameters: $1 = 'hunter2'",
    ],
  ],
])('skips as %s: %j', async (reason, lines) => {
  const { skipped, operations } = await capture(log(lines));
  expect([skipped, operations]).toEqual([{ [reason]: 1 }, []]);
});

it("does not take a message about a statement for its failure, or another database's schema for its own", async () => {
  const sql = 'SELECT * FROM public.a';
  const lines: Line[] = [
    said(sql),
    'LOG:  temporary file: path "x", size 9',
    `STATEMENT:  ${sql}`,
    said(sql),
    [8, said(sql), 'other'],
  ];
  expect(await capture(log(lines))).toMatchObject({ used: 2, skipped: { other_database: 1 } });
});

it('replays no part of a statement whose tabs an editor has replaced', async () =>
  expect(
    await capture(log([said('DELETE FROM a\nWHERE id = 1')]).replace('\t', '    '), { writes: true }),
  ).toMatchObject({ used: 0, skipped: { cut_off: 1 } }));

it('replays no start of a statement that is too long to keep', async () => {
  const sql = `DELETE FROM a${`\n-- ${'x'.repeat(1000)}`.repeat(600)}\nWHERE id = 1`;
  expect(await capture(log([said(sql)]), { writes: true })).toMatchObject({
    used: 0,
    skipped: { too_long: 1 },
  });
});

it('refuses logs of both engines in one job', () => {
  const traffic = new Traffic(false);
  traffic.entry({ connection: '1', sql: 'SELECT 1' });
  expect(() => traffic.entry({ connection: '1', sql: 'SELECT 1', dialect: 'postgres' })).toThrow(
    /both MySQL and PostgreSQL/,
  );
});
