// Which parent a child row has. No table of counts is kept, so that any worker can load any row.

import { crc32 } from 'node:zlib';
import type { Family } from '../../../shared/workloads/plan.ts';
import { scramble } from './row-keys.ts';

/**
 * Parents come in pairs. The first has a random number of children, and the second as many as make min + max.
 * So each count is uniform, and every pair starts at a known row.
 */
export function familyPart(
  { table, parents, min, max }: Family,
  part: 'parent' | 'position' | 'children',
): (row: number) => number {
  const [both, salt] = [min + max, crc32(table)];
  const firstOf = (pair: number): number =>
    2 * pair + 1 === parents ? Math.ceil(both / 2) : min + (scramble(pair ^ salt) % (max - min + 1));
  if (part === 'children')
    return (parent) => (parent % 2 ? both - firstOf((parent - 1) / 2) : firstOf(parent / 2));
  return (child) => {
    const pair = Math.floor(child / both);
    const offset = child - pair * both;
    const first = firstOf(pair);
    if (part === 'parent') return 2 * pair + (offset < first ? 0 : 1);
    return offset < first ? offset : offset - first;
  };
}

const ROUNDS = 6;

/** A Feistel network over the next power of four, applied again until the result is in range. */
export function permute(index: number, size: number, key: number): number {
  const side = 2 ** Math.ceil(Math.log2(Math.max(size, 2)) / 2);
  const seed = scramble(key + 1);
  let result = index;
  do {
    let [high, low] = [Math.floor(result / side), result % side];
    for (let round = 0; round < ROUNDS; round++)
      [high, low] = [low, (high + scramble(seed + Math.imul(low + 1, 0x9e37_79b9) + round)) % side];
    result = high * side + low;
  } while (result >= size);
  return result;
}
