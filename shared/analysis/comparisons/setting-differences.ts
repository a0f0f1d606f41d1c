import { unique } from '../../base/group-by.ts';
import type { SettingDifference } from '../../contract/findings.ts';
import type { Warning } from '../../contract/warning.ts';
import { variantName } from '../../planning/option-labels.ts';
import { areOtherEngines, traitsOf } from '../evidence/engine-traits.ts';
import { SPEED_SETTINGS } from '../evidence/speed-settings.ts';
import type { Pair } from './pairs.ts';
import type { Side } from './side.ts';

/** Two engines have a few settings of one name, which do not mean the same. */
function settingsOf({ server: { version, settings, tls } }: Side, other: Side): Record<string, string> {
  const own = areOtherEngines(settings, other.server.settings) ? traitsOf(settings) : settings;
  return { ...(version && { version, tls: tls ? 'on' : 'off' }), ...own };
}

const FIRST_SETTINGS = ['version', 'tls', ...SPEED_SETTINGS];
const rankOf = (name: string): number => FIRST_SETTINGS.indexOf(name) + 1 || FIRST_SETTINGS.length + 1;

/** A setting that only one side has, as between MySQL and MariaDB, is no difference of value. */
export function settingDifferences(pairs: Pair[]): SettingDifference[] {
  const all = pairs.flatMap(({ differsIn, cell, reference }) => {
    // Setups have a table of their own.
    if (differsIn === 'setup') return [];
    const theirs = settingsOf(reference, cell);
    const variants = differsIn === 'option' && {
      variant: variantName(cell),
      referenceVariant: variantName(reference),
    };
    const other = differsIn === 'job' ? 'the baseline' : reference.target;
    return Object.entries(settingsOf(cell, reference)).flatMap(([name, value]) => {
      const referenceValue = theirs[name] ?? value;
      return referenceValue === value
        ? []
        : [{ name, target: cell.target, value, reference: other, referenceValue, ...variants }];
    });
  });
  return unique(all).sort((a, b) => rankOf(a.name) - rankOf(b.name));
}

/** These change what a transaction promises, and not only how fast it is. */
const PROMISES = ['isolation', 'durability', 'binary log'] as const;

export function engineWarnings(pairs: Pair[]): Warning[] {
  const messages = pairs.flatMap(({ cell, reference, differsIn }) => {
    if (!areOtherEngines(cell.server.settings, reference.server.settings)) return [];
    const [ours, theirs] = [traitsOf(cell.server.settings), traitsOf(reference.server.settings)];
    const gist = (trait: string | undefined): string | undefined => trait?.split(' (')[0];
    const other = differsIn === 'job' ? 'the baseline' : reference.target;
    const list = PROMISES.filter((name) => gist(ours[name]) !== gist(theirs[name])).map(
      (name) => `${name} is ${ours[name]} against ${theirs[name]}`,
    );
    return list.length
      ? `${cell.target} and ${other} are different engines, and do not promise the same: ${list.join('; ')}. To compare like with like, make these alike on the servers, or in the job's settings.`
      : [];
  });
  return unique(messages).map((message) => ({ code: 'engines_differ', message }));
}

/** Each server may have settled it in its own way. An imported log has no round trip, and does not say. */
export function tlsWarnings(pairs: Pair[]): Warning[] {
  const messages = pairs.flatMap(({ cell, reference, differsIn }) => {
    const isKnown = [cell, reference].every(({ server }) => server.version && server.roundTripMs !== null);
    if (!isKnown || Boolean(cell.server.tls) === Boolean(reference.server.tls)) return [];
    const other = differsIn === 'job' ? 'the baseline' : reference.target;
    const [encrypted, plain] = cell.server.tls ? [cell.target, other] : [other, cell.target];
    return `TLS was used for ${encrypted} and not for ${plain}, so its cost is part of the difference. To compare like with like, give both the TLS mode required, or both disabled.`;
  });
  return unique(messages).map((message) => ({ code: 'tls_differs', message }));
}
