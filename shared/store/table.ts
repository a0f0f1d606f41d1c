// The one DynamoDB table. It uses no transactions, indexes or TTL, so that dynalite behaves the same.

import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import {
  BatchWriteCommand,
  DeleteCommand,
  DynamoDBDocumentClient,
  GetCommand,
  PutCommand,
  QueryCommand,
  UpdateCommand,
} from '@aws-sdk/lib-dynamodb';
import pRetry from 'p-retry';
import { DbswarmError, failed } from '../base/errors.ts';

/** On every item. Raise it, with a migration, when a stored field changes or goes. New fields are filled in on reading. */
const FORMAT_VERSION = 1;

export interface Key {
  pk: string;
  sk: string;
}
export type Item = Key & Record<string, unknown>;

/** An expression, in which `#name` stands for the attribute `name`. */
export interface Clause {
  text: string;
  values?: Record<string, unknown>;
}

export interface Range {
  prefix?: string;
  after?: string | undefined;
  limit?: number;
  newestFirst?: boolean;
  keysOnly?: boolean;
}

export const isAbsent: Clause = { text: 'attribute_not_exists(#pk)' };
export const isPresent: Clause = { text: 'attribute_exists(#pk)' };

/** Sort keys compare as text. */
export const padded = (index: number): string => String(index).padStart(6, '0');

/** Documents are gzipped JSON: a fifth of the size, which DynamoDB limits and bills. */
export const pack = (document: unknown): Uint8Array => gzipSync(JSON.stringify(document));
export const unpack = <Document>(item: Record<string, unknown>): Document =>
  JSON.parse(gunzipSync(item.body as Uint8Array).toString());

function attributesOf(...clauses: (Clause | undefined)[]): object {
  const names = clauses
    .flatMap((clause) => clause?.text.match(/#\w+/g) ?? [])
    .map((name) => [name, name.slice(1)]);
  const values = clauses.flatMap((clause) => Object.entries(clause?.values ?? {}));
  return {
    ExpressionAttributeNames: names.length ? Object.fromEntries(names) : undefined,
    ExpressionAttributeValues: values.length ? Object.fromEntries(values) : undefined,
  };
}

function readable(item: Record<string, unknown>): Item {
  if (Number(item.v) > FORMAT_VERSION) {
    throw failed(
      'store_too_new',
      `The store is in format ${item.v}, and this dbswarm reads up to format ${FORMAT_VERSION}. Upgrade dbswarm.`,
    );
  }
  return item as Item;
}

/** False when the write's condition did not hold. */
async function held(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if ((error as Error).name === 'ConditionalCheckFailedException') return false;
    throw error;
  }
}

export class Table {
  private readonly client: DynamoDBDocumentClient;

  constructor(
    readonly name: string,
    config: DynamoDBClientConfig = {},
  ) {
    const requestHandler = { connectionTimeout: 5000, requestTimeout: 10_000, throwOnRequestTimeout: true };
    this.client = DynamoDBDocumentClient.from(
      new DynamoDBClient({ maxAttempts: 8, requestHandler, ...config }),
      {
        marshallOptions: { removeUndefinedValues: true },
      },
    );
  }

  async get(key: Key): Promise<Item | undefined> {
    const { Item } = await this.client.send(
      new GetCommand({ TableName: this.name, Key: key, ConsistentRead: true }),
    );
    return Item && readable(Item);
  }

  async getDocument<Document>(key: Key): Promise<Document | undefined> {
    const item = await this.get(key);
    return item && unpack<Document>(item);
  }

  put(item: Item, condition?: Clause): Promise<boolean> {
    const input = { Item: { ...item, v: FORMAT_VERSION }, ConditionExpression: condition?.text };
    return held(
      this.client.send(new PutCommand({ TableName: this.name, ...input, ...attributesOf(condition) })),
    );
  }

  putDocument(key: Key, document: unknown, condition?: Clause): Promise<boolean> {
    return this.put({ ...key, body: pack(document) }, condition);
  }

  update(key: Key, change: Clause, condition?: Clause): Promise<boolean> {
    const input = { Key: key, UpdateExpression: change.text, ConditionExpression: condition?.text };
    const attributes = attributesOf(change, condition);
    return held(this.client.send(new UpdateCommand({ TableName: this.name, ...input, ...attributes })));
  }

  /** Sets attributes of an item that exists, and leaves its others alone. */
  set(key: Key, attributes: Record<string, unknown>, condition = isPresent): Promise<boolean> {
    const entries = Object.entries(attributes);
    const text = `SET ${entries.map(([name]) => `#${name} = :${name}`).join(', ')}`;
    const values = Object.fromEntries(entries.map(([name, value]) => [`:${name}`, value]));
    return this.update(key, { text, values }, condition);
  }

  async delete(key: Key): Promise<void> {
    await this.client.send(new DeleteCommand({ TableName: this.name, Key: key }));
  }

  /** One page. `last` is set when more may follow, even if the page is empty. */
  async page(pk: string, range: Range = {}): Promise<{ items: Item[]; last: string | undefined }> {
    const where: Clause = range.prefix
      ? { text: '#pk = :pk AND begins_with(#sk, :prefix)', values: { ':pk': pk, ':prefix': range.prefix } }
      : { text: '#pk = :pk', values: { ':pk': pk } };
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.name,
        KeyConditionExpression: where.text,
        ...attributesOf(where),
        ProjectionExpression: range.keysOnly ? 'pk, sk' : undefined,
        ExclusiveStartKey: range.after ? { pk, sk: range.after } : undefined,
        Limit: range.limit,
        ScanIndexForward: !range.newestFirst,
        ConsistentRead: true,
      }),
    );
    return { items: Items.map(readable), last: LastEvaluatedKey?.sk };
  }

  async all(pk: string, range: Omit<Range, 'limit'> = {}): Promise<Item[]> {
    const items: Item[] = [];
    let { after } = range;
    do {
      const page = await this.page(pk, { ...range, after });
      items.push(...page.items);
      after = page.last;
    } while (after);
    return items;
  }

  async deleteAll(pk: string, prefix?: string): Promise<void> {
    const keys = await this.all(pk, { prefix, keysOnly: true });
    for (let from = 0; from < keys.length; from += 25) {
      let waiting = keys.slice(from, from + 25).map(({ sk }) => ({ DeleteRequest: { Key: { pk, sk } } }));
      const deleteSome = async (): Promise<void> => {
        const reply = await this.client.send(
          new BatchWriteCommand({ RequestItems: { [this.name]: waiting } }),
        );
        waiting = (reply.UnprocessedItems?.[this.name] ?? []) as typeof waiting;
        if (waiting.length) throw failed('store_busy', 'The store kept refusing deletes. Try again.');
      };
      // The SDK has already retried whatever it throws.
      await pRetry(deleteSome, {
        minTimeout: 50,
        maxTimeout: 2000,
        shouldRetry: ({ error }) => error instanceof DbswarmError,
      });
    }
  }
}

/** For documents that may not fit in one item, such as the histograms of a trial with many operations. */
const PIECE_BYTES = 350_000;

/**
 * The item at `key` holds the first piece and is written last, so a document that can be found is whole.
 * The other pieces are named by the content, so two writers cannot mix theirs.
 */
export async function putLong(
  table: Table,
  key: Key & { variablesAt?: string | undefined },
  document: unknown,
): Promise<void> {
  const body = pack(document);
  const rest = `${key.sk}#${createHash('sha256').update(body).digest('hex').slice(0, 16)}#`;
  for (let piece = 1; piece * PIECE_BYTES < body.length; piece++) {
    const bytes = body.subarray(piece * PIECE_BYTES, (piece + 1) * PIECE_BYTES);
    await table.put({ pk: key.pk, sk: rest + padded(piece), pieceOf: rest, body: bytes });
  }
  await table.put({ ...key, rest, body: body.subarray(0, PIECE_BYTES) });
}

/** Each document among `items`, with the item that it begins in. One that was put whole reads the same. */
export function joinLong<Document>(items: Item[]): { item: Item; document: Document }[] {
  const pieces = items.filter(({ pieceOf }) => pieceOf);
  return items
    .filter(({ pieceOf }) => !pieceOf)
    .map((item) => {
      const parts = [item, ...pieces.filter(({ pieceOf }) => pieceOf === item.rest)];
      return {
        item,
        document: unpack<Document>({ body: Buffer.concat(parts.map(({ body }) => body as Uint8Array)) }),
      };
    });
}

export const allLong = async <Document>(table: Table, pk: string, prefix: string): Promise<Document[]> =>
  joinLong<Document>(await table.all(pk, { prefix })).map(({ document }) => document);
