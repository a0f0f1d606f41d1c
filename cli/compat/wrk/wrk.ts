import { ApiError } from '../../../api/client/api-error.ts';
import type { Job } from '../../../api/client/client.ts';
import { plural, printable } from '../../../shared/base/text/format.ts';
import { VERSION } from '../../../shared/base/version.ts';
import { parseHttpUrl } from '../../../shared/contract/targets/protocols/http.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, type Interruption, interruptibly, note, print, printJson } from '../../process.ts';
import { registerBareUrl } from '../../register-url.ts';
import { type Service, withClient } from '../../service.ts';
import { pastedCommand, remarkOn, runJob, type Wording, withWording } from '../pasted-job.ts';
import { parseCommandLine, type WrkRun } from './command-line.ts';
import { wrkReport } from './wrk-report.ts';

const USAGE = `Usage: dbswarm wrk [flags] URL        (dbswarm ${VERSION})

Runs a wrk or wrk2 command line as a job, and prints wrk's report.

  -c, --connections N   connections to keep open (default: 10)
  -d, --duration TIME   length of the run (default: 10s)
  -t, --threads N       workers that share the load (default: 2); --workers N overrides it
  -H, --header HEADER   add a header; it is stored as a secret of the target
  -R, --rate N          requests a second in total, as in wrk2
  -L, --latency         print percentiles
  -T, --timeout TIME    give up on a request after this long (default: 60s)
      --json            print the job as JSON
      --dry-run         print the plan, and run nothing`;

const WORDING: Wording = {
  flags: { connections: '-c', workers: '-t', duration: '-d', rate: '-R' },
  phrases: [
    [/Run for longer, or add repeats/, 'Raise -d'],
    [/duration, repeats or workers/, 'duration or workers'],
    [/Raise reportInterval/, 'Lower workers'],
    [/, or set it to auto/, ''],
    [/Use a warm-up that is longer than that/, 'A longer -d makes that count for less'],
    [/register the target without it/, 'use http://'],
  ],
};

/** A thread costs less than a worker, so a host may not run as many. It then sizes the fleet itself. */
async function workersFor(client: Service, spec: Job, { workers, mayResize }: WrkRun): Promise<number> {
  if (!mayResize) return workers;
  try {
    await client.jobs.dryRun(spec);
    return workers;
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 400)) throw error;
    const sized = (await client.jobs.dryRun({ ...spec, workers: 'auto' })).cells[0]?.workers ?? workers;
    note(
      `This host cannot give each of ${plural(workers, 'thread')} a worker, so the load is shared by ${sized}.`,
    );
    return sized;
  }
}

async function measure(client: Service, run: WrkRun, interruption: Interruption): Promise<number> {
  const { url, headers, connections, duration, rate, timeout } = run;
  const { origin, path, isTls } = parseHttpUrl(url);
  // wrk checks no certificate.
  const more = { headers, tls: isTls ? 'required' : 'disabled' };
  const target = await registerBareUrl(client, url, { prefix: 'wrk-', more, isDryRun: run.dryRun });
  const asked = {
    ...{ name: 'wrk', targets: [target], workloads: [{ use: 'http', with: { timeout } }] },
    ...{ workers: run.workers, connections, duration, rate, warmup: 0 },
  };
  const spec = { ...asked, workers: await workersFor(client, asked, run) };
  if (run.dryRun) return printPlan(client, spec, run.json);
  // Without its login and query, which may be secret.
  if (!run.json)
    print(
      `Running ${duration} test @ ${printable(origin + path)}\n  ${spec.workers} threads and ${connections} connections`,
    );
  const job = await runJob(client, spec, { signal: interruption.signal, onProgress: () => {} });
  const [cell] = job.cells;
  if (run.json) printJson(job);
  else if (cell) print(wrkReport(cell, await client.jobs.series(job.id), run.showsLatency));
  if (cell?.errors.byCode.timeout)
    note(
      'dbswarm gives up on a request at --timeout. wrk waits on, and counts a late reply as a request too.',
    );
  return remarkOn(job, interruption, WORDING);
}

async function wrk(args: string[]): Promise<number> {
  const run = parseCommandLine(args);
  if (!run) {
    print(USAGE);
    return args.length ? EXIT.ok : EXIT.badInput;
  }
  for (const remark of run.notes) note(remark);
  return withWording(
    WORDING,
    interruptibly((interruption) => withClient((client) => measure(client, run, interruption), 'job')),
  );
}

export const wrkCommand = pastedCommand(wrk);
