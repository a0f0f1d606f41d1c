// Server variables' values, as my.cnf writes them and as SET takes them.

const SIZE = /^(\d+(?:\.\d+)?)\s*([KMGT])(?:i?B)?$/i;
const NUMBER = /^-?\d+(\.\d+)?$/;
const SWITCHES: Record<string, string> = { TRUE: 'ON', FALSE: 'OFF' };

/** SET does not know the suffixes of my.cnf. */
export function plainValue(value: string): string {
  const [, amount, unit = ''] = SIZE.exec(value) ?? [];
  if (amount) return String(Math.round(Number(amount) * 1024 ** (1 + 'KMGT'.indexOf(unit.toUpperCase()))));
  return SWITCHES[value.toUpperCase()] ?? value;
}

/** A value holds no backslash, so this means the same in every SQL mode. */
function literalOf(value: string): string {
  const plain = plainValue(value);
  return NUMBER.test(plain) || /^default$/i.test(plain) ? plain : `'${plain.replaceAll("'", "''")}'`;
}

export const setStatement = (scope: 'GLOBAL' | 'SESSION', name: string, value: string): string =>
  `SET ${scope} ${name} = ${literalOf(value)}`;

/** Whether the server shows what it was asked for. Of a list of flags, it shows the others too. */
export function hasTaken(asked: string, shown: string): boolean {
  const flagsOf = (value: string): string[] =>
    plainValue(value)
      .toUpperCase()
      .split(',')
      .map((flag) => (NUMBER.test(flag) ? String(Number(flag)) : flag.replace(/[\s-]/g, '')));
  const found = flagsOf(shown);
  const asSwitch = { 0: 'OFF', 1: 'ON' }[asked] ?? asked;
  return (
    /^default$/i.test(asked) || found[0] === asSwitch || flagsOf(asked).every((flag) => found.includes(flag))
  );
}
