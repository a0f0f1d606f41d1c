const MULTIPLIERS: Record<string, number> = { '': 1, k: 1e3, K: 1e3, M: 1e6, G: 1e9, B: 1e9 };

/** Reads 10000, "10_000", "10,000", "10 000", "10k" and "1.5M". Anything else gives undefined. */
export function parseNumber(input: number | string): number | undefined {
  if (typeof input === 'number') return Number.isFinite(input) ? input : undefined;
  const text = input.trim();
  if (/^[+-]?[1-9]\d{0,2}([,'’ \u00a0\u202f]\d{3})+$/.test(text)) return Number(text.replace(/[^\d-]/g, ''));
  const match = /^([+-]?(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?) ?([kKMGB]?)$/.exec(text);
  if (!match) return undefined;
  const [, digits = '', suffix = ''] = match;
  const value = Number(digits.replaceAll('_', ''));
  // Rounded, because 1.1 * 1000 is not 1100 in binary.
  const scaled = suffix ? Number((value * (MULTIPLIERS[suffix] ?? 1)).toPrecision(15)) : value;
  return Number.isFinite(scaled) ? scaled : undefined;
}

/** "10.000" is ten in some countries and ten thousand in others. */
export const isAmbiguousNumber = (text: string): boolean => /^[1-9]\d{0,2}\.\d00$/.test(text.trim());

const UNITS: [RegExp, number][] = [
  [/^(us|µs|usecs?|microseconds?)$/, 0.001],
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

/** Reads 90, "90", "90s", "5 min" and "1h30m" as milliseconds. A bare number is in seconds. */
export function parseDurationMs(input: number | string): number | undefined {
  const text = String(input).trim().toLowerCase();
  if (/^\d+(_\d+)*(\.\d+)?$/.test(text)) return tidy(Number(text.replaceAll('_', '')) * 1000);
  const part = /(\d+(?:\.\d+)?|\.\d+)\s*([a-zµ]+)\s*/y;
  let totalMs = 0;
  do {
    const [, amount, unit = ''] = part.exec(text) ?? [];
    const unitMs = UNITS.find(([names]) => names.test(unit))?.[1];
    if (unitMs === undefined) return undefined;
    totalMs += Number(amount) * unitMs;
  } while (part.lastIndex < text.length);
  return tidy(totalMs);
}

const tidy = (value: number): number => Number(value.toPrecision(12));

/** For durations that a schema has already checked. */
export function toMs(duration: string): number {
  const ms = parseDurationMs(duration);
  if (ms === undefined) throw new Error(`"${duration}" is not a duration.`);
  return ms;
}
