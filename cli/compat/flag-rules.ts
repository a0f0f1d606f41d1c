import { invalid } from '../../shared/base/errors.ts';
import { ruleAt } from '../../shared/base/input/option-rules.ts';
import { suggest } from '../../shared/base/input/suggest.ts';
import { excerpt } from '../../shared/base/text/format.ts';
import type { Flags } from '../../shared/imports/flags.ts';

const written = (name: string): string => (name.length > 1 ? `--${excerpt(name, 60)}` : `-${name}`);

/** Refuses the first flag that the table refuses or lacks, and gives the notes of the others. */
export function applyRules(flags: Flags, tool: string): string[] {
  return flags
    .takeWhere((rule) => !rule?.sets)
    .flatMap(([name, value]) => {
      const rule = flags.table.get(name);
      if (!rule) {
        const nearest = suggest(written(name), [...flags.table.keys()].map(written));
        const advice =
          name.length > 1 && nearest.startsWith('Did') ? nearest : `"dbswarm ${tool} --help" lists them.`;
        throw invalid(`${written(name)} is not a flag of ${tool} that dbswarm knows. ${advice}`);
      }
      const { note, refusal } = ruleAt(rule, value);
      const flag = written(name) + (rule.harmless && /^\w{1,20}$/.test(value) ? `=${value}` : '');
      if (refusal) throw invalid(`${flag} cannot be honoured. ${refusal}`);
      return note ? `${flag} is ignored. ${note}` : [];
    });
}
