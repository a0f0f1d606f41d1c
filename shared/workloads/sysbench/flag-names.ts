const LEGACY_NAMES: Record<string, string> = {
  randType: 'oltp-dist-type',
  randSpecIter: 'oltp-dist-iter',
  randSpecPct: 'oltp-dist-pct',
  randSpecRes: 'oltp-dist-res',
  mysqlStorageEngine: 'mysql-table-engine',
};

export const dashed = (option: string): string =>
  option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** The flags that set a workload's option, in sysbench 0.4 and 1.0. */
export const spellingsOf = (option: string): string[] =>
  [`oltp-${dashed(option)}`, LEGACY_NAMES[option] ?? [], dashed(option)].flat();
