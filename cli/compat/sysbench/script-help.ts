import { textTable } from '../../../shared/base/text/text-table.ts';
import { SYSBENCH_FLAGS } from '../../../shared/imports/sysbench-flags.ts';
import { flagsFor, takeWorkload } from '../../../shared/imports/sysbench-scripts.ts';
import { describeWorkload, workloadNamed } from '../../../shared/workloads/catalog.ts';
import type { CommandLine } from './command-line.ts';

const shown = (value: unknown): string =>
  typeof value === 'boolean' ? (value ? 'on' : 'off') : String(value);

/** The workload's options, as the flags of the script's own version. */
export function scriptHelp({ script, flags }: CommandLine): string {
  if (script.family === 'tpcc')
    return 'tpcc: The five transactions of TPC-C. It takes --scale (default 100), --tables (1) and --trx-level (RC, RR or SER).';
  const workload = takeWorkload(script, flagsFor(script, flags));
  const { summary, options } = describeWorkload(workloadNamed(workload.use));
  const defaults: Record<string, unknown> = { randType: 'special', ...workload.with };
  const flagFor = (option: string): string | undefined => {
    const setting = option !== 'mode' ? option : workload.use === 'oltp_nontrx' ? 'nontrxMode' : 'testMode';
    return [...SYSBENCH_FLAGS].find(
      ([, { sets, versions }]) => sets === setting && versions.includes(script.family),
    )?.[0];
  };
  const rows = options.flatMap(({ name, description, default: usual }) =>
    flagFor(name) ? [[`--${flagFor(name)}`, shown(defaults[name] ?? usual), description]] : [],
  );
  return `${script.name}: ${summary}\n\n${textTable(['flag', 'default', ''], rows)}`;
}
