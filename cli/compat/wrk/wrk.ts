import { printable } from '../../../shared/base/text/format.ts';
import { VERSION } from '../../../shared/base/version.ts';
import { parseHttpUrl } from '../../../shared/contract/targets/protocols/http.ts';
import { printPlan } from '../../follow.ts';
import { EXIT, interruptibly, print, printJson } from '../../process.ts';
import { registerBareUrl } from '../../register-url.ts';
import { withClient } from '../../service.ts';
import { pastedCommand, remarkOn, runJob } from '../pasted-job.ts';
import { parseCommandLine } from './command-line.ts';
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

async function wrk(args: string[]): Promise<number> {
  const run = parseCommandLine(args);
  if (!run) {
    print(USAGE);
    return args.length ? EXIT.ok : EXIT.badInput;
  }
  const { url, headers, workers, connections, duration, rate, timeout } = run;
  const { origin, path, isTls } = parseHttpUrl(url);
  const load = {
    name: 'wrk',
    workloads: [{ use: 'http', with: { timeout } }],
    workers,
    connections,
    duration,
    rate,
    warmup: 0,
  };

  return interruptibly((interruption) =>
    withClient(async (client) => {
      // wrk checks no certificate.
      const more = { headers, tls: isTls ? 'required' : 'disabled' };
      const target = await registerBareUrl(client, url, { prefix: 'wrk-', more, isDryRun: run.dryRun });
      const spec = { ...load, targets: [target] };
      if (run.dryRun) return printPlan(client, spec, run.json);
      // Without its login and query, which may be secret.
      if (!run.json)
        print(
          `Running ${duration} test @ ${printable(origin + path)}\n  ${workers} threads and ${connections} connections`,
        );
      const job = await runJob(client, spec, { signal: interruption.signal, onProgress: () => {} });
      const [cell] = job.cells;
      if (run.json) printJson(job);
      else if (cell) print(wrkReport(cell, await client.jobs.series(job.id), run.showsLatency));
      return remarkOn(job, interruption);
    }, 'job'),
  );
}

export const wrkCommand = pastedCommand(wrk);
