import { createReadStream } from 'node:fs';
import { invalid, messageOf } from '../shared/base/errors.ts';
import { decodeText } from '../shared/base/input/decode-text.ts';
import { formatCount } from '../shared/base/text/format.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder, not a file',
  EACCES: 'may not be read by this user',
};

export const nameOfFile = (path: string): string => (path === '-' ? 'Standard input' : path);

/** Reads a file that the user named, or standard input for `-`. */
export async function readUserFile(path: string, maxBytes: number): Promise<string> {
  if (path.includes('://'))
    throw invalid('A URL was given where a file belongs. Name a target with --target URL.');
  const name = nameOfFile(path);
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const piece of path === '-' ? process.stdin : createReadStream(path)) {
      pieces.push(piece);
      size += piece.length;
      if (size > maxBytes) break;
    }
  } catch (error) {
    throw invalid(
      `${name} ${CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? `cannot be read (${messageOf(error)})`}.`,
    );
  }
  if (size > maxBytes) throw invalid(`${name} is over the limit of ${formatCount(maxBytes)} bytes.`);
  return decodeText(Buffer.concat(pieces), name);
}
