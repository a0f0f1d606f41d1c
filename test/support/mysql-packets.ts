// A MySQL server's replies, as bytes.
export const FULL = 0xff_ffff;
export const integer = (value: number) =>
  value < 251
    ? [value]
    : value < 65_536
      ? [0xfc, value & 255, value >> 8]
      : [0xfd, value & 255, (value >> 8) & 255, value >> 16];
const status = (hasMore: boolean) => [hasMore ? 0x0a : 0x02, 0];
export const ok = (affected: number, insertId = 0, hasMore = false) =>
  Buffer.from([0, ...integer(affected), ...integer(insertId), ...status(hasMore), 0, 0]);
export const eof = (hasMore = false) => Buffer.from([0xfe, 0, 0, ...status(hasMore)]);
export const error = (errno: number, message: string) =>
  Buffer.from([0xff, errno & 255, errno >> 8, ...Buffer.from(`#HY000${message}`)]);
export const resultSet = (columns: number, rows: Buffer[], hasMore = false) => [
  Buffer.from(integer(columns)),
  ...Array(columns).fill(Buffer.from('\x03def')),
  eof(),
  ...rows,
  eof(hasMore),
];

export function wire(payloads: Buffer[]) {
  const packets = payloads.flatMap((payload) =>
    payload.length < FULL ? [payload] : [payload.subarray(0, FULL), payload.subarray(FULL)],
  );
  return Buffer.concat(
    packets.flatMap((packet, index) => [
      Buffer.from([packet.length, packet.length >> 8, packet.length >> 16, index + 1]),
      packet,
    ]),
  );
}
