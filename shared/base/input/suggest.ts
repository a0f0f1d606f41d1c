import { closest, distance } from 'fastest-levenshtein';

/** A sentence that offers the nearest known word, or lists them when none is near. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const typed = word.toLowerCase().slice(0, 100);
  const lowered = known.map((name) => name.toLowerCase());
  const nearest = closest(typed, lowered);
  const isNear = distance(typed, nearest) <= Math.max(2, typed.length / 3);
  if (isNear) return `Did you mean "${known[lowered.indexOf(nearest)]}"?`;
  return `Choose from: ${known.slice(0, 40).join(', ')}.`;
}
