// An on-demand table's write capacity. A delete costs as much as its item did, and a batch is taken in part.
import type { Reply } from './http.ts';

/** Within a few bytes an attribute of DynamoDB's own count. */
export const bytesOf = (attributes: object = {}): number =>
  Object.entries(attributes).reduce(
    (sum, [name, value]) =>
      sum + name.length + (value.B ? Buffer.byteLength(value.B, 'base64') : JSON.stringify(value).length),
    0,
  );

const THROTTLED: Reply = {
  status: 400,
  body: JSON.stringify({ __type: 'com.amazonaws.dynamodb.v20120810#ThrottlingException' }),
};

const idOf = ({ pk, sk }): string => `${pk.S} ${sk.S}`;

export class WriteCapacity {
  unitsASecond = Infinity;
  /** Actions that are throttled whatever the capacity. */
  refuses = (_action: string): boolean => false;
  throttles = 0;
  /** The units of each item that was put and not deleted, by its keys. */
  readonly items = new Map<string, number>();
  private spentUntilMs = 0;

  async admit(action: string, body: Buffer, send: (body: Buffer) => Promise<Reply>): Promise<Reply> {
    if (this.refuses(action)) return this.throttle();
    if (/GetItem|Query/.test(action)) return send(body);
    const input = JSON.parse(String(body));
    if (!input.RequestItems) {
      const id = idOf(input.Item ?? input.Key);
      const units = input.Item ? Math.ceil(bytesOf(input.Item) / 1024) : this.items.get(id);
      if (!this.take(units)) return this.throttle();
      if (input.Item) this.items.set(id, units);
      if (action.endsWith('DeleteItem')) this.items.delete(id);
      return send(body);
    }
    const [[table, deletes]] = Object.entries<object[]>(input.RequestItems);
    const taken = deletes.filter(({ DeleteRequest: { Key } }) => this.take(this.items.get(idOf(Key))));
    for (const { DeleteRequest } of taken) this.items.delete(idOf(DeleteRequest.Key));
    if (taken.length === 0) return this.throttle();
    const reply = await send(Buffer.from(JSON.stringify({ ...input, RequestItems: { [table]: taken } })));
    if (taken.length === deletes.length) return reply;
    this.throttles++;
    const UnprocessedItems = { [table]: deletes.filter((request) => !taken.includes(request)) };
    return { status: 200, body: JSON.stringify({ ...JSON.parse(String(reply.body)), UnprocessedItems }) };
  }

  private throttle(): Reply {
    this.throttles++;
    return THROTTLED;
  }

  /** A second's worth can be saved up. */
  private take(units = 1): boolean {
    if (this.spentUntilMs > Date.now()) return false;
    this.spentUntilMs = Math.max(this.spentUntilMs, Date.now() - 1000) + (1000 * units) / this.unitsASecond;
    return true;
  }
}
