import { pastedArguments } from '../../../shared/imports/command-lines.ts';
import { flagNameIn, SYSBENCH, SYSBENCH_FLAGS } from '../../../shared/imports/sysbench-flags.ts';
import { note } from '../../process.ts';
import { readUserFile } from '../../read-file.ts';

/** As sysbench reads it: sections count for nothing, and a # inside a value, such as a password, stays. */
const SETTING = /^-*([\w-]+)\s*=\s*(?:"([^"]*)".*|(.*?)(?:\s+#.*)?)$/;

async function flagsIn(path: string): Promise<string[]> {
  const lines = (await readUserFile(path, 100_000)).split('\n').map((line) => line.trim());
  return lines.flatMap((line, index) => {
    if (/^([#;[]|$)/.test(line)) return [];
    const [, typed = '', quoted, value = quoted] = SETTING.exec(line.slice(0, 5000)) ?? [];
    const name = typed.replaceAll('_', '-');
    const rule = name === 'config-file' ? undefined : SYSBENCH_FLAGS.get(name);
    const where = `${path}, line ${index + 1}`;
    if (!rule) note(`${where} sets no flag of sysbench as name=value, and is left out.`);
    else if (rule.isOfScript && !/^(rand|db)-/.test(name))
      note(`${where}: ${typed} is used here, though sysbench 1.0.20 takes a script's options only as flags.`);
    return rule ? `--${name}=${value}` : [];
  });
}

/** A file's settings take the place of its flag, so they overrule earlier flags and not later ones. */
export async function withConfigFiles(pasted: string[]): Promise<string[]> {
  const rest = pastedArguments(pasted, SYSBENCH);
  const args: string[] = [];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    const isFile = flagNameIn(arg) === 'config-file';
    const path = isFile && (/=(.*)/.exec(arg)?.[1] ?? rest.shift());
    if (path) args.push(...(await flagsIn(path)));
    else if (!isFile) args.push(arg);
  }
  return args;
}
