import type { Command } from 'commander';
import { wrap } from '../../shared/base/text/text-table.ts';
import type { Diagnosis } from '../../shared/contract/doctor.ts';
import { EXIT, print, printJson } from '../process.ts';
import { withClient } from '../service.ts';
import { exitingWith, type Flags, withJson } from './define.ts';

export const doctorCommand = (command: Command) =>
  withJson(command.argument('[targets...]', 'check only these; default: all')).action(exitingWith(doctor));

const printLine = ({ part, outcome, message }: Diagnosis): void =>
  print(wrap(`${outcome.toUpperCase()} ${part}: ${message}`, '     '));

async function doctor(targets: string[], { json }: Flags): Promise<number> {
  const all = await withClient((client) =>
    client.doctor({ targets, onDiagnosis: json ? undefined : printLine }),
  );
  if (json) printJson(all);
  return all.some(({ outcome }) => outcome === 'fail') ? EXIT.couldNotMeasure : EXIT.ok;
}
