import { describe, expect, it } from 'vitest';
import { sampler } from '../../functions/worker/values/distributions.ts';
import { Random } from '../../functions/worker/values/random.ts';
import { shuffler, uuidOfRow } from '../../functions/worker/values/row-keys.ts';
import { distributionOptions, toDistribution } from '../../shared/workloads/distribution-options.ts';
import { planOf, statementsOf } from '../support/plans.ts';

const SIZE = 10_000;
const DRAWS = 100_000;

function drawn(options: object) {
  const [sample, random] = [
    sampler(toDistribution(distributionOptions.parse(options)), SIZE),
    new Random('fit'),
  ];
  const counts = new Array(SIZE).fill(0);
  for (let draw = 0; draw < DRAWS; draw++) counts[sample(random)]++;
  return counts;
}

const clamp = (value: number) => Math.min(Math.max(value, 0), 1);

/** The mean of 12 uniforms, by the Irwin-Hall formula. */
function meanOfTwelve(x: number) {
  let [sum, choose] = [0, 1];
  for (let k = 0; k <= 12 * x; k++) {
    sum += (-1) ** k * choose * (12 * x - k) ** 12;
    choose *= (12 - k) / (k + 1);
  }
  return sum / 479_001_600;
}

function zipf(exponent: number) {
  const sums = [0];
  for (let rank = 1; rank <= SIZE; rank++) sums.push(sums.at(-1) + rank ** -exponent);
  return (x: number) => sums[Math.round(x * SIZE)] / sums[SIZE];
}

describe('distributions', () => {
  it.each([
    [{ randType: 'uniform' }, (x) => x],
    [{ randType: 'gaussian' }, meanOfTwelve],
    [{ randType: 'pareto' }, (x) => x ** (Math.log(0.8) / Math.log(0.2))],
    [{ randType: 'zipfian' }, zipf(0.8)],
    [{ randType: 'zipfian', randZipfianExp: 1 }, zipf(1)],
    [{ randType: 'zipfian', randZipfianExp: 1.5 }, zipf(1.5)],
    [
      { randType: 'special' },
      (x) => 0.25 * meanOfTwelve(x) + Math.max(0, clamp((x * SIZE - 4950) / 101) - 0.25),
    ],
  ])('%j passes a Kolmogorov-Smirnov test', (options, cumulative) => {
    const counts = drawn(options);
    let [below, distance] = [0, 0];
    for (const [index, count] of counts.entries()) {
      below += count;
      distance = Math.max(distance, Math.abs(below / DRAWS - cumulative((index + 1) / SIZE)));
    }
    expect(counts).toHaveLength(SIZE);
    // The critical value at 1%.
    expect(distance).toBeLessThan(1.63 / Math.sqrt(DRAWS));
  });

  it('special gives ids 4975 to 5051 the 76% that sysbench does', () => {
    expect(
      drawn({ randType: 'special' })
        .slice(4974, 5051)
        .reduce((sum, count) => sum + count) / DRAWS,
    ).toBeCloseTo(0.76, 1.7);
  });
});

describe('keys', () => {
  it.each([1, 2, 1000, 65_536, 99_991])('a walk over %i ids takes each once', (size) => {
    const ids = Array.from({ length: size }, (_, index) => index).map(shuffler(size));
    expect(ids.sort((a, b) => a - b).every((id, index) => id === index + 1)).toBe(true);
  });

  it('gives each row its own UUID, in order of time for version 7 alone', () => {
    const random = Array.from({ length: 20_000 }, (_, row) => uuidOfRow(row));
    const timed = random.slice(0, 500).map((_, row) => uuidOfRow(row, 1.7e12 + row));
    expect(new Set(random).size).toBe(20_000);
    expect(random[5]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    expect(timed[5][14]).toBe('7');
    expect(timed.toSorted()).toEqual(timed);
    expect(random.slice(0, 50).toSorted()).not.toEqual(random.slice(0, 50));
  });
});

describe("a user's generators", () => {
  const valuesOf = (generator: object, events = 300, more = {}, place = {}) =>
    statementsOf('sql', { query: 'DO :v', vars: { v: generator }, ...more }, events, place).map((sql) =>
      sql.slice(3),
    );
  const distinct = (generator: object) => [...new Set(valuesOf(generator))].sort();

  it.each([
    [{ int: [-1, 1] }, ['-1', '0', '1']],
    [{ decimal: ['-0.01', 0.01] }, ['-0.01', '0.00', '0.01']],
    [{ choice: ['a', 2, null, 'never'], weights: [1, 1, 1, 0] }, ["'a'", '2', 'NULL']],
    [{ date: ['2024-02-28', '2024-03-01'] }, ["'2024-02-28'", "'2024-02-29'", "'2024-03-01'"]],
    [{ datetime: ['2024-12-31 23:59:59', '2025-01-01'] }, ["'2024-12-31 23:59:59'", "'2025-01-01 00:00:00'"]],
    [{ string: [0, 1], alphabet: "'😀" }, ["''", "''''", "'😀'"]],
    [{ value: 'a\\' }, ["'a\\\\'"]],
  ])('%j gives its whole range, and nothing else', (generator, expected) =>
    expect(distinct(generator)).toEqual(expected),
  );

  it('never repeats a sequence across connections', () => {
    const all = [0, 1, 2].flatMap((first) => valuesOf({ sequence: 10 }, 3, {}, { first, stride: 3 }));
    expect(all.sort()).toEqual(['10', '11', '12', '13', '14', '15', '16', '17', '18']);
  });

  const fromCsv = (text: string) =>
    valuesOf({ csv: 'f', column: 'full name', order: 'sequential' }, 3, { files: { f: text } });

  it.each([
    'id,full name\n1,"Lee, A"\n2,\\N\n',
    '\ufeffid;Full Name;;\r\n\r\n1;Lee, A;;\r\n;;;\r\n2;\\N;;',
    'sep=|\nid|full_name\n1| Lee, A \n2|\\N\n',
    'full name\tid\nLee, A\t1\n\\N\t2\n',
  ])('reads the CSV %j', (text) => expect(fromCsv(text)).toEqual(["'Lee, A'", 'NULL', "'Lee, A'"]));

  it.each([
    ['id,full name\n1,Lee, A\n', /line 2: this row has 3 values/],
    ['id,full name\n1,"Lee\n', /quoted value does not end/],
    ['id,fulname\n1,Lee\n', /Did you mean "fulname"/],
    ['id;full name\n1;7\n2;12,50\n', /line 3: column "full name" has a comma between digits/],
    ['id,full name\n', /at least one row/],
  ])('refuses the CSV %j', (text, message) => expect(() => fromCsv(text)).toThrow(message));
});

describe('the sql workload', () => {
  it('finds variables only outside strings, names and comments', () => {
    const query = 'SELECT \':a\', ":a", `:a`, @x:=1, :a /* :b */ -- :b';
    expect(statementsOf('sql', { query, vars: { a: { value: 7 } } })).toEqual([
      query.replace('1, :a', '1, 7'),
    ]);
  });

  it.each([
    [
      { operations: { pay: { steps: ['SELECT 1', 'SELECT :idd'], vars: { id: { int: [1, 2] } } } } },
      /Operation pay, statement 2 \("SELECT :idd"\).*Did you mean "id"/,
    ],
    [{ operations: { pay: { steps: [{ sql: 'SELECT :x', capture: { x: 'x' } }] } } }, /unknown variable "x"/],
    [{ query: 'SELECT 1; DROP TABLE t' }, /more than one statement/],
    [{ query: 'SELECT ?' }, /Name its value/],
    [{}, /either query or operations/],
    [{ query: 'DO :v', vars: { v: { int: [5, 1] } } }, /vars\.v\.int must give its lowest value first/],
    [{ query: 'DO :v', vars: { v: { date: ['2025-02-30', '2025-03-01'] } } }, /must be a date/],
    [{ query: 'DO :v', vars: { v: { uuid: 4, distribution: 'pareto' } } }, /does not apply to uuid/],
    [
      { query: 'DO 1', tables: { t: { create: 'CREATE TABLE other.t (id INT)' } } },
      /must begin "CREATE TABLE t \("/,
    ],
    [
      { query: 'DO 1', tables: { t: { create: "CREATE TABLE t (id INT) COMMENT 'mine'" } } },
      /cannot have a COMMENT/,
    ],
  ])('refuses %j', (options, message) => expect(() => planOf('sql', options)).toThrow(message));

  it.each([
    ["SELECT 'update' FROM t", true, undefined],
    ['SELECT * FROM t FOR UPDATE', false, undefined],
    ['UPDATE t SET id = id', false, 'reload'],
    ['INSERT IGNORE INTO `t` SELECT 1', false, 'reload'],
    ['INSERT INTO u SELECT * FROM t', false, undefined],
    ['DELETE FROM t', false, 'reload'],
    ['CALL p()', false, 'reload'],
  ])('knows whether %s only reads, and whether a table needs a reset', (query, readOnly, resetPolicy) => {
    const plan = planOf('sql', {
      query,
      tables: { t: { create: "CREATE TABLE IF NOT EXISTS t (id INT COMMENT 'fine')" } },
    });
    expect([plan.operations[0].readOnly, plan.tables[0].resetPolicy]).toEqual([readOnly, resetPolicy]);
  });
});
