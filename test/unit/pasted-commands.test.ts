import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseCommandLine } from '../../cli/compat/sysbench/command-line.ts';
import { translate } from '../../cli/compat/sysbench/translate.ts';
import { parseCommandLine as parseWrk } from '../../cli/compat/wrk/command-line.ts';
import { DbswarmError } from '../../shared/base/errors.ts';
import { parseSysbenchCommand } from '../../shared/imports/sysbench-command.ts';
import { SEEDED } from '../support/bytes.ts';

const sysbench = (line: string) => translate(parseCommandLine(line.split(' ')));
const wrk = (line: string) => parseWrk(line.split(' '));

describe('a sysbench command line', () => {
  it("has 1.0's defaults", () => {
    expect(sysbench('oltp_read_write run')).toMatchObject({
      target: { url: 'mysql://sbtest@localhost:3306/sbtest' },
      workload: { use: 'oltp_read_write', with: { randType: 'special' } },
      job: { connections: 1, duration: 10, events: undefined, warmup: 0 },
    });
  });

  it.each([
    'oltp_read_only --table-size=500 --threads=8 --time=60 --skip-trx run',
    'sysbench --table_size=500 --num-threads=8 \\ --max-time=60 --skip_trx=on ./src/lua/oltp_read_only.lua run --db-driver=mysql',
    '--test=/usr/share/sysbench/oltp_read_only.lua –table-size=500 --threads 8 --time 60 --skip-trx run',
  ])('means the same when spelt %s', (line) => {
    expect(sysbench(line)).toMatchObject({
      workload: { use: 'oltp_read_only', with: { tableSize: 500, skipTrx: true } },
      job: { connections: 8, duration: 60 },
    });
  });

  it("keeps 0.4's limit of 10,000 requests on a timed run, until 0 lifts it", () => {
    const line =
      '--test=oltp --oltp-test-mode=nontrx --oltp-nontrx-mode=update_key --oltp-table-size=10000000 --oltp-dist-type=uniform --max-time=60';
    expect(sysbench(`${line} run`)).toMatchObject({
      workload: { use: 'oltp_nontrx', with: { mode: 'update_key', tableSize: 1e7, randType: 'uniform' } },
      job: { duration: 60, events: 10_000 },
    });
    expect(sysbench(`${line} --max-requests=0 run`).job.events).toBeUndefined();
    expect(sysbench('--test=oltp --oltp-read-only=on run').workload).toMatchObject({
      use: 'oltp_legacy',
      with: { readOnly: true },
    });
  });

  it('takes a list of hosts as shards, and a password as it is', () => {
    expect(sysbench('oltp_insert --mysql-host=a,b --mysql-password=50%40=x run').target).toMatchObject({
      shards: ['b:3306'],
      password: '50%40=x',
    });
  });

  it("says when one of sysbench's common options does not apply", () => {
    expect(sysbench('oltp_point_select --range-size=5 run').notes).toEqual([
      expect.stringContaining('--range-size has no effect'),
    ]);
  });

  it.each([
    ['./mine.lua run', /runs no Lua.*sql workload/],
    ['cpu run', /loads no database/],
    ['tests/db/oltp.lua run', /Use oltp_read_write/],
    ['oltp_insert --db-driver=pgsql run', /--db-driver=pgsql cannot be honoured/],
    ['oltp_insert --mysql-socket=/tmp/s run', /use --mysql-host/],
    ['oltp_insert --thread=4 run', /Did you mean "--threads"/],
    ['oltp_insert --threads=many run', /--threads must be a whole number/],
    ['oltp_insert --time=0 run', /would never end/],
    ['oltp_insert prewarm', /--warmup-time/],
    ['oltp_insert', /one command/],
  ])('is refused by name: %s', (line, message) => expect(() => sysbench(line)).toThrow(message));
});

describe('a wrk command line', () => {
  it('takes joined and long flags, and the rate of wrk2', () => {
    expect(
      wrk('-t12 -c 1k --duration=2m -R5k --timeout 2s -HAccept:text/html --workers 3 http://127.0.0.1/'),
    ).toMatchObject({
      workers: 3,
      connections: 1000,
      duration: '2m',
      rate: 5000,
      timeout: '2s',
      headers: { Accept: 'text/html' },
    });
  });

  it.each([
    ['-s post.lua http://127.0.0.1/', /runs no Lua.*http workload/],
    ['-x http://127.0.0.1/', /-x is not a flag/],
    ['-c10', /one URL/],
  ])('is refused by name: %s', (line, message) => expect(() => wrk(line)).toThrow(message));
});

it('any command line is either understood or refused with a sentence', () => {
  const words = [
    'run',
    'prepare',
    'oltp_insert',
    '--test=oltp',
    '--threads',
    '--time=',
    '--constructor',
    '-c',
    '-d',
    '4',
    '-',
    '--',
    'http://127.0.0.1/',
    '--mysql-host=,',
  ];
  const line = fc.array(
    fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...words) }, { weight: 1, arbitrary: fc.string() }),
    { maxLength: 5 },
  );
  const readers = [parseWrk, (args) => parseCommandLine(args) && translate(parseCommandLine(args))];
  fc.assert(
    fc.property(line, fc.constantFrom(...readers), (args, read) => {
      try {
        read(args);
      } catch (error) {
        expect(error).toBeInstanceOf(DbswarmError);
      }
    }),
    SEEDED,
  );
});

describe("a log's sysbench command", () => {
  it.each([
    'oltp_read_only --table_size=500 --tables=2 --threads=8 --rand-type=uniform run',
    '--test=oltp_read_only.lua –table-size=500 --tables 2 --threads 8 --rand-type uniform run',
  ])('is read as dbswarm sysbench reads it: %s', (line) => {
    const { workload, job } = sysbench(line);
    expect(parseSysbenchCommand(`$ sysbench ${line}`)).toMatchObject({
      use: workload.use,
      options: workload.with,
      threads: job.connections,
    });
  });

  it("leaves out what a shell variable set, and knows 0.5's flags", () => {
    const line =
      'sysbench --test=db/oltp.lua --oltp-tables-count=4 --oltp-table-size=$N --num-threads=$T run';
    expect(parseSysbenchCommand(line)).toStrictEqual({
      use: 'oltp_read_write',
      options: { randType: 'special', tables: 4 },
      address: null,
      threads: undefined,
      isLoop: true,
    });
  });
});
