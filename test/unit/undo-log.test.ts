import { expect, it } from 'vitest';
import { dropsOriginal } from '../../functions/worker/setups/drops.ts';
import { committedCount, leavesNoTrace, schemaChanges } from '../../functions/worker/setups/schema.ts';
import { rewrittenTables } from '../../shared/base/sql/data-loss.ts';
import { globalAssignments } from '../../shared/base/sql/global-assignments.ts';

it.each([
  [['ALTER TABLE t MODIFY c CHAR(10)'], ['t']],
  [['ALTER TABLE t ADD INDEX (k), DROP pad'], ['t']],
  [['ALTER TABLE ONLY t ALTER COLUMN c TYPE varchar(3) USING left(c, 3)'], ['t']],
  [['ALTER TABLE t DROP PARTITION old'], ['t']],
  [['ALTER IGNORE TABLE t ADD UNIQUE (k)'], ['t']],
  [['DELETE FROM t WHERE id IN (SELECT id FROM u)'], ['t']],
  [
    ['UPDATE t SET c = 1', 'TRUNCATE u'],
    ['t', 'u'],
  ],
  [['WITH gone AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM gone'], ['t']],
  [['DROP TABLE t', 'CREATE TABLE t (id INT)'], ['t']],
  [['CALL purge()'], undefined],
  [['CREATE TABLE copy LIKE t', 'INSERT INTO copy SELECT * FROM t'], []],
  [['ALTER TABLE t ADD COLUMN type INT, DROP INDEX k, ALTER c DROP DEFAULT'], []],
  [['CREATE INDEX k ON t (c)', 'DROP INDEX j ON t', 'ANALYZE TABLE t', 'SELECT * FROM t FOR UPDATE'], []],
  [['CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM u'], []],
])('finds the tables whose data %j may lose', (apply, tables) =>
  expect(rewrittenTables(apply, ['ALTER TABLE t DROP COLUMN added'])?.map(({ name }) => name)).toEqual(
    tables,
  ),
);

it.each([
  ['SET GLOBAL a = 1, b := 2, SESSION c = 3, d = 4', ['a', 'b']],
  ['set @old = @@global.a, @@GLOBAL.`A` = 1, b = 2', ['a']],
  ['SET PERSIST a = 1, @@persist_only.b = 2', ['a, persisted', 'b, persisted']],
  ['RESET PERSIST IF EXISTS a', ['a, persisted']],
  ["ALTER SYSTEM SET auto_explain.log_format TO 'json'", ['auto_explain.log_format, persisted']],
  ['ALTER SYSTEM RESET work_mem', ['work_mem, persisted']],
  ['SET global_connection_memory_tracking = 1', []],
  ['SET search_path = side, public', []],
])('finds the global variables that %s sets', (sql, names) =>
  expect(
    globalAssignments(sql).map(({ name, isPersisted }) => (isPersisted ? `${name}, persisted` : name)),
  ).toEqual(names),
);

it.each([
  ['DROP INDEX side.mine', ['public'], true],
  ['DROP INDEX CONCURRENTLY IF EXISTS mine', ['side', 'public'], true],
  ['DROP INDEX mine', ['public', 'side'], false],
  ['DROP INDEX public.mine', ['side'], false],
  ['DROP INDEX mine ON side.t', ['public'], true],
  ['ALTER TABLE t DROP INDEX mine', ['side'], true],
  ['ALTER TABLE t DROP INDEX mine', ['public'], false],
  ['ALTER TABLE t DROP PRIMARY KEY', ['public'], true],
  ['DROP TRIGGER g ON side.t', ['public'], true],
  ['DROP SCHEMA side CASCADE', ['public'], true],
])("knows whether %s, on the path %j, drops something of the user's", (sql, path, drops) => {
  const before = {
    'schema side': '',
    'table side.t': 'names cid:1 imine:2',
    'index side.mine': '2',
    'trigger side.g': '4',
    'table t': 'names cid:1 iPRIMARY:5',
  };
  const now = { ...before, 'table t': 'names cid:1 iPRIMARY:5 imine:3', 'index mine': '3' };
  expect(dropsOriginal(sql, before, now, true, { home: 'public', path })).toBe(drops);
});

it('counts no statement of a transaction that was left open', () => {
  const statements = ['DELETE FROM a', 'BEGIN', 'DELETE FROM b', 'DROP TABLE c'];
  expect(committedCount(statements, 'postgres')).toBe(1);
  expect(committedCount(statements, 'mysql')).toBe(4);
  expect(committedCount([...statements, 'COMMIT'], 'postgres')).toBe(5);
});

it('does not look in the schema for a change to an account', () =>
  expect(['ALTER USER app ACCOUNT LOCK', 'ALTER TABLE t ADD c INT'].map(leavesNoTrace)).toEqual([
    true,
    false,
  ]));

it("leaves another action's column out of what a revert owes", () =>
  expect(schemaChanges({ 'table t': 'names cid:1' }, { 'table t': 'names cid:1 ca:2 cb:3' }, ['b'])).toEqual([
    'column a of table t is new',
  ]));
