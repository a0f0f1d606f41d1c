// What a setup gives up to be fast.

import type { Variables } from '../../planning/setups.ts';

/** By variable, the values that put commits at risk, how gravely, and how. The first that fits counts. */
const RISKS: [variable: RegExp, values: RegExp, gravity: number, risk: string][] = [
  [
    /^innodb_flush_log_at_trx_commit$/,
    /^2$/,
    2,
    'a crash of the machine can lose about the last second of commits',
  ],
  [
    /^innodb_flush_log_at_trx_commit$/,
    /^0$/,
    3,
    'a crash of the server or the machine can lose about the last second of commits',
  ],
  [
    /^sync_binlog$/,
    /^(?!1$)\d/,
    1,
    'a crash of the machine can leave commits out of the binary log, and so of replicas',
  ],
  [/^sql_log_bin$/, /^(off|0)$/i, 4, 'its writes reach no replica, and no point-in-time recovery'],
  [
    /^(innodb_doublewrite|full_page_writes)$/,
    /^(off|0|detect_only)$/i,
    8,
    'a crash can leave pages half written, beyond repair',
  ],
  [/^rpl_semi_sync_(master|source)_enabled$/, /^(off|0)$/i, 1, 'a failover can lose the last commits'],
  [/^synchronous_commit$/, /^off$/i, 3, 'a crash can lose the last commits that were acknowledged'],
  [/^synchronous_commit$/, /^(local|remote_write)$/i, 1, 'a synchronous standby may lack the last commits'],
  [/^fsync$/, /^off$/i, 16, 'a crash of the machine can corrupt the whole cluster'],
];

const UNLOGGED = /\bSET\s+UNLOGGED\b|\bENGINE\s*=?\s*(MyISAM|MEMORY)\b/i;

export interface Risk {
  gravity: number;
  sentence: string;
}

/** `settings` are as the server shows them. */
export function durabilityRisks(settings: Variables, apply: string[]): Risk[] {
  const ofVariables = Object.entries(settings).flatMap(([name, value]) => {
    const [, , gravity, risk] =
      RISKS.find(([variable, values]) => variable.test(name) && values.test(value)) ?? [];
    return gravity ? { gravity, sentence: `With ${name} = ${value}, ${risk}.` } : [];
  });
  const [unlogged] = UNLOGGED.exec(apply.join('\n')) ?? [];
  const sentence = `With ${unlogged}, a crash can empty or corrupt the table.`;
  return unlogged ? [...ofVariables, { gravity: 8, sentence }] : ofVariables;
}
