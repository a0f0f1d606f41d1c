// Documents that may not fit in one item, such as the histograms of a trial with many operations.
import { createHash } from 'node:crypto';
import { type Item, type Key, pack, padded, type Table, unpack } from './table.ts';

const PIECE_BYTES = 350_000;

/**
 * The item at `key` holds the first piece and is written last, so a document that can be found is whole.
 * The other pieces are named by the content, so two writers cannot mix theirs.
 */
export async function putLong(table: Table, key: Key, document: unknown): Promise<void> {
  const body = pack(document);
  const rest = `${key.sk}#${createHash('sha256').update(body).digest('hex').slice(0, 16)}#`;
  for (let piece = 1; piece * PIECE_BYTES < body.length; piece++) {
    const bytes = body.subarray(piece * PIECE_BYTES, (piece + 1) * PIECE_BYTES);
    await table.put({ pk: key.pk, sk: rest + padded(piece), pieceOf: rest, body: bytes });
  }
  await table.put({ ...key, rest, body: body.subarray(0, PIECE_BYTES) });
}

export async function allLong<Document>(table: Table, pk: string, prefix: string): Promise<Document[]> {
  const items = await table.all(pk, { prefix });
  const piecesOf = (first: Item): Item[] => [
    first,
    ...items.filter(({ pieceOf }) => pieceOf && pieceOf === first.rest),
  ];
  return items
    .filter(({ pieceOf }) => !pieceOf)
    .map((first) => unpack({ body: Buffer.concat(piecesOf(first).map(({ body }) => body as Uint8Array)) }));
}
