import type { Page } from '../contract/result.ts';
import { type Table, unpack } from './table.ts';

/** Named documents of one kind, such as targets or keys. */
export class Registry<Document> {
  constructor(
    private readonly table: Table,
    private readonly pk: string,
  ) {}

  get(name: string): Promise<Document | undefined> {
    return this.table.getDocument({ pk: this.pk, sk: name });
  }

  async put(name: string, document: Document): Promise<void> {
    await this.table.putDocument({ pk: this.pk, sk: name }, document);
  }

  delete(name: string): Promise<void> {
    return this.table.delete({ pk: this.pk, sk: name });
  }

  async page(limit: number, cursor?: string): Promise<Page<Document>> {
    const { items, last } = await this.table.page(this.pk, { limit, after: cursor });
    return { items: items.map(unpack<Document>), nextCursor: last ?? null };
  }
}
