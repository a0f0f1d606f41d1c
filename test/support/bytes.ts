import fc from 'fast-check';

export const SEEDED = { seed: 20_261_225, numRuns: 400 };

export const cutPoints = fc.array(fc.nat(), { maxLength: 30 });

/** Feeds `bytes` in pieces, through one buffer that is spoilt after each, as a socket's would be. */
export function feedInPieces(
  bytes: Buffer,
  cuts: number[],
  feed: (piece: Buffer, length: number, isLast: boolean) => void,
) {
  const ends = [...new Set([...cuts.map((cut) => 1 + (cut % bytes.length)), bytes.length])].sort(
    (a, b) => a - b,
  );
  const shared = Buffer.alloc(bytes.length + 8, 0xfe);
  ends.reduce((from, end) => {
    feed(shared, bytes.copy(shared, 0, from, end), end === bytes.length);
    shared.fill(0xfe, 0, end - from);
    return end;
  }, 0);
}

export const everyByte = (bytes: Buffer) => [...bytes.keys()];
