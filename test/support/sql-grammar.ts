// Statements in legal but awkward spellings. All are about tables t, u and side.t, with columns id, n and s.
import fc from 'fast-check';

/** In a rule, `<name>` stands for another rule, and a space for a `gap`. The first choice must end the recursion. */
type Rules = Record<string, string[]>;

function grammar(rules: Rules) {
  const depthIdentifier = fc.createDepthIdentifier();
  return fc.letrec<Record<string, string>>((tie) => {
    const filledIn = (choice: string, isVerbatim: boolean) =>
      fc
        .tuple(
          ...choice.split(isVerbatim ? /(<\w+>)/ : /(<\w+>| )/).map((part) => {
            if (part === ' ' && !isVerbatim) return tie('gap');
            return /^<\w+>$/.test(part) ? tie(part.slice(1, -1)) : fc.constant(part);
          }),
        )
        .map((parts) => parts.join(''));
    return Object.fromEntries(
      Object.entries(rules).map(([name, choices]) => {
        const all = choices.map((choice) =>
          filledIn(choice, ['gap', 'comment', 'text', 'name'].includes(name)),
        );
        const recurs = ['value', 'query', 'source'].includes(name);
        return [name, fc.oneof(recurs ? { depthIdentifier, maxDepth: 3, depthSize: 0.3 } : {}, ...all)];
      }),
    );
  });
}

const lines = (text: string): string[] => text.trim().split(/\s*\n\s*/);
const choices = (text: string): string[] => text.trim().split(/\s*\n\s*|\s\|\s/);

/** Every literal holds 77, and nothing else does. Only f and g are called. */
const COMMON = {
  gap: [...Array(12).fill(' '), '\n', '\t', ' <comment> '],
  t: choices('t | t | side.t | side . t'),
  call: choices('f(<value>) | g(<value>) | side.f(<value>)'),
  alterations: lines(`
    ALTER TABLE altered <clause>
    ALTER TABLE altered <clause>, <clause>
    ALTER TABLE altered ADD COLUMN IF NOT EXISTS s INT; ALTER TABLE altered DROP s
    ALTER TABLE altered ADD c INT; ALTER TABLE altered DROP c, <clause>`),
};

export const POSTGRES = grammar({
  ...COMMON,
  comment: [
    ...choices(`
      /* it's */ | /*/ " */ | /* /* ' */ " */ | /* /* /* ' */ */ $$ */ | /*! it's */ | /*!50000 EXPLAIN */ | /*M! ( */
      /*+ SeqScan(t) */ | /* -- */ | /**/`),
    ...["-- it's\n", '--"\n', '--/*\n', "--it's\r", '--\n'],
  ],
  text: [
    ...choices(String.raw`
      '77' | '77''' | '77\' | '\''77' | '77\\' | E'77\'' | e'\\77' | '77 -- /*' | '77; DELETE FROM u' | '77"' | N'77'
      $$77'$$ | $a$77$$ '$a$ | $é$77'$é$ | $語$77"$語$ | $$77\$$ | U&'\0077' | x'77' | '#77'`),
    ...["'77'\n'77'", "E'77'\n'\\'77'"],
  ],
  name: choices(`a | "a b" | "it's" | "a""b" | a$b$ | 語$$ | é | "select" | key`),
  t: [...COMMON.t, ...choices('T | "t" | "side"."t" | db.side.t | delayed | quick')],
  u: choices('u | "u" | public.u'),
  only: choices('<t> | <t> | <t> | ONLY <t> | ONLY (<t>) | <t> *'),
  call: [...COMMON.call, '"f"(<value>)', 'db.side.g(<value>)', 'f (a => <value>)'],
  value: choices(`
    n | 77 | 7.77e1 | 1_77 | <text> | <text> | <call> | <call> | (<query>) | <text>::text | (<value>) # <value>
    s #> <text> | (s @@<call>) | (s <@<text>) | (@<call>) | (<value> IS DISTINCT FROM n) | ARRAY[<value>, 77]
    CASE WHEN <value> THEN <value> END | EXTRACT(DAY FROM <value>) | replace(s, <text>, s) | (n IN (77, -77))`),
  source: choices(`
    <only> | <u> AS <name> | <u>, <source> | <u> JOIN <t> b USING (id) | (<query>) <name> | (<u> CROSS JOIN <t>)
    <u> LEFT JOIN LATERAL (<query>) b ON <value> | <call> <name>`),
  query: lines(`
    SELECT n FROM <t>
    SELECT <value> AS <name> FROM <source> WHERE <value>
    SELECT <value>, <value> FROM <source> ORDER BY n, s LIMIT 77
    SELECT DISTINCT ON (n) <value> FROM <source>
    (<query>) UNION (<query>)
    TABLE <t>
    VALUES (<value>)`),
  with: lines(`
    WITH <name> AS (<query>)
    WITH t AS (<query>), u (n) AS NOT MATERIALIZED (<query>)
    WITH RECURSIVE c AS (<query>) SEARCH DEPTH FIRST BY id, n SET o
    WITH RECURSIVE c AS (<query>) CYCLE id, n SET seen USING path, t AS (<query>)`),
  read: choices(`
    <query> | <query> | <with> SELECT <value> FROM <source> | EXPLAIN <query> | EXPLAIN (ANALYZE) <query>`),
  change: lines(`
    INSERT INTO <t> VALUES (<value>)
    INSERT INTO <t> AS a (id) <query> ON CONFLICT (id) DO UPDATE SET n = <value>
    UPDATE <only> SET n = <value>
    UPDATE <only> AS <name> SET (n, s) = (<query>) FROM <source> WHERE <value>
    DELETE FROM <only> WHERE <value>
    DELETE FROM <only> USING <source>
    DELETE FROM <only> <name> USING <source> WHERE <value>
    MERGE INTO <only> a USING <u> ON <value> WHEN MATCHED THEN UPDATE SET n = <value> WHEN NOT MATCHED THEN INSERT VALUES (77)
    MERGE INTO <only> USING (<query>) b ON <value> WHEN MATCHED THEN DELETE`),
  writing: lines(`
    WITH w AS (<change> RETURNING *) SELECT * FROM w
    <with>, w AS MATERIALIZED (<change> RETURNING n) SELECT <value>`),
  clause: choices(`
    ADD d INT DEFAULT 1 | ADD UNIQUE (n) | ALTER s SET DEFAULT 1 | ALTER COLUMN s DROP NOT NULL | SET (fillfactor = 70)
    DROP key | DROP index RESTRICT | DROP IF EXISTS s | ALTER index TYPE int | ALTER s SET DATA TYPE int`),
  alteration: choices(`
    ADD c int DEFAULT <call> | DROP n | ALTER n TYPE int USING <value> | ADD FOREIGN KEY (n) REFERENCES <u>`),
  write: choices(`
    <change> | <change> | <with> <change> | <writing> | <writing> | WITH w AS (<change>) <change>
    EXPLAIN ANALYZE <change> | EXPLAIN (VERBOSE, "analyze") <change> | PREPARE p (int) AS <change>
    COPY (<change> RETURNING n) TO STDOUT | COPY <t> FROM STDIN WHERE stdout
    CREATE TABLE made AS <writing> | EXPLAIN ANALYZE CREATE TABLE made AS <query> | SELECT <value> INTO made
    EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW <t> | REFRESH MATERIALIZED VIEW CONCURRENTLY <t>
    TRUNCATE <only>, <u> | TRUNCATE TABLE <u>, <only> RESTART IDENTITY | DROP TABLE IF EXISTS <t>, <u> | DROP VIEW <u>, <t>
    ALTER TABLE IF EXISTS <only> <alteration>, <alteration> | ALTER TABLE <t> RENAME TO made | ALTER SEQUENCE <t> RESTART
    CREATE INDEX ON <only> ((<call>)) | SELECT setval(<text>, 77)
    DELETE FROM U&"\\0074" | DELETE FROM t "a\\" USING <source> | <query>; <write> | <change>; <write>`),
});

export const MYSQL = grammar({
  ...COMMON,
  comment: [
    ...choices(`/* it's */ | /*/ " */ | /* /* \` */ | /*!*/ | /*!50000 */ | /* -- */ | /**/`),
    ...["-- it's\n", '#"\n', '--\t/*\n', "# \r it's\n", '--\n'],
  ],
  text: choices(String.raw`
    '77' | '77''' | '77\'' | '77\\' | "77" | "77\"'" | "77""" | '77 -- /*' | '77; DELETE FROM u' | '#77' | N'77'
    _utf8mb4'77' | x'77' | 0x77 | '77' '77'`),
  name: choices("a | `a b` | `it's` | `a``b` | `a\\` | a$b$ | é | 1a | `select` | x"),
  t: [...COMMON.t, '`t`', '`side`.`t`'],
  u: choices('u | `u` | main.u'),
  value: choices(`
    1 | 77 | 7.77e1 | 1--77 | <text> | <text> | <call> | (<query> LIMIT 1) | @\`it's\` | CASE WHEN <value> THEN <value> END
    REPLACE(<text>, <text>, <value>) | INSERT(<text>, 1, 1, <value>) | TRUNCATE(77, 1) | TRIM(<text> FROM <value>)`),
  source: choices(`
    <t> | <u> AS <name> | <u>, <t> <name> | <u> STRAIGHT_JOIN <t> | (<query>) <name> | (<u> JOIN <t> USING (id))
    <u> USE INDEX FOR ORDER BY (PRIMARY), <t> | { OJ <u> LEFT JOIN <t> ON <value> }`),
  query: lines(`
    SELECT MAX(n) FROM <t>
    SELECT <value> AS <name> FROM <source> WHERE <value>
    SELECT COUNT(*) FROM <source>
    SELECT main.u.n FROM main.u ORDER BY main.u.id
    SELECT side.t.n FROM side.t JOIN <u> ON side.t.id = u.id`),
  read: choices(`
    <query> | <query> | SELECT <value>, <call> | (<query>) UNION (<query>) | WITH c AS (<query>) SELECT * FROM c, <u>
    WITH u AS (<query>) SELECT * FROM u | WITH u AS (SELECT 5 AS n) SELECT n FROM main.u`),
  joined: choices(`
    <t> a, <u> b | <t> AS a JOIN <u> AS b USING (id) | (<u> a, <t> b) | t a JOIN (side.t b, <u>) ON <value>
    <t> a FORCE INDEX FOR JOIN (PRIMARY) STRAIGHT_JOIN <u> b | (<query>) c, <u> b, <t> a`),
  change: lines(`
    INSERT INTO <t> VALUES (9, 9, <value>)
    INSERT LOW_PRIORITY IGNORE <t> SET id = 9, s = <value>
    INSERT <t> (id) SELECT 1 FROM <source> ON DUPLICATE KEY UPDATE s = <text>
    REPLACE <t> (id) VALUE (1)
    UPDATE IGNORE <t> <name> SET n = 9 ORDER BY id LIMIT 1
    UPDATE <joined> SET a.n = 9
    UPDATE <joined> SET b.s = <value>, \`a\`.n := 9
    UPDATE t u, u t SET t.n = 9
    UPDATE t, side.t b, u SET main.u.n = 9
    UPDATE u PARTITION (p0) t, t b SET t.n = 9
    UPDATE t $a$, u SET u.n = 9
    UPDATE t /*!99999 a */, /*M!999999 side.t, */ u SET u.n = 9
    DELETE QUICK FROM <t> WHERE <value> OR 1
    DELETE FROM /*!99999 side.*/t
    DELETE a FROM <joined>
    DELETE b.*, a FROM <joined>
    DELETE FROM a, b USING <joined>
    DELETE FROM b USING <joined>
    DELETE FROM t USING t JOIN <u>
    DELETE side.t FROM t, side.t`),
  write: choices(`
    <change> | <change> | <change> | <change> | <change> | <change> | WITH c AS (<query>) <change> | ANALYZE <change>
    /*!99999 EXPLAIN */ <change> | /*M!999999 SELECT ' */ <change> | SET STATEMENT max_sort_length = 99 FOR <change>
    BEGIN NOT ATOMIC IF <value> OR 1 THEN <change>; END IF; END | BEGIN NOT ATOMIC l: LOOP <ddl>; LEAVE l; END LOOP; END
    EXECUTE IMMEDIATE 'DELETE\tFROM\tt' | EXECUTE IMMEDIATE 'DELETE\tFROM\tside' '.t' | <ddl> | <ddl>`),
  clause: choices(`
    ADD d INT DEFAULT 1 | ADD UNIQUE (n) | ALTER s SET DEFAULT 1 | FORCE | ENGINE = MyISAM | ROW_FORMAT = DYNAMIC
    DROP s | DROP \`key\` | MODIFY s INT | CHANGE s s INT | ROW_FORMAT = DYNAMIC ENGINE = BLACKHOLE | ENGINE BLACKHOLE`),
  ddl: choices(`
    TRUNCATE <t> | TRUNCATE TABLE <u> | DROP TABLES IF EXISTS <t>, <u> | CREATE OR REPLACE TABLE <t> (id INT)
    RENAME TABLE t TO made, side.t TO t, made TO side.t | RENAME TABLES side.t TO made, t TO side.t, made TO t
    ALTER TABLE <u> TRUNCATE PARTITION p0 | ALTER TABLE <u> EXCHANGE PARTITION p0 WITH TABLE <t>`),
});
