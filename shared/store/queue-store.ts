import type { Key, Table } from './table.ts';

export interface Ticket {
  jobId: string;
  locks: string[];
}

const KEY: Key = { pk: 'queue', sk: 'queue' };

/**
 * Unfinished jobs in order of arrival. It is one item, because an append is then atomic: with an item a
 * job, two could each write, miss the other's, and both take the target.
 */
export class QueueStore {
  constructor(private readonly table: Table) {}

  async create(): Promise<void> {
    await this.table.put({ ...KEY, tickets: [] }, { text: 'attribute_not_exists(#tickets)' });
  }

  async tickets(): Promise<Ticket[]> {
    return (await this.entries()).map((entry) => JSON.parse(entry));
  }

  /** Does nothing for a job that is already in line. */
  async join(ticket: Ticket): Promise<void> {
    const entry = JSON.stringify(ticket);
    if (!(await this.table.get(KEY))) await this.create();
    await this.table.update(
      KEY,
      { text: 'SET #tickets = list_append(#tickets, :entries)', values: { ':entries': [entry] } },
      { text: 'NOT contains(#tickets, :entry)', values: { ':entry': entry } },
    );
  }

  async leave(jobId: string): Promise<void> {
    for (;;) {
      const entries = await this.entries();
      const index = entries.findIndex((entry) => (JSON.parse(entry) as Ticket).jobId === jobId);
      if (index < 0) return;
      // Another job may leave first and shift the list.
      const stillThere = { text: `#tickets[${index}] = :entry`, values: { ':entry': entries[index] } };
      if (await this.table.update(KEY, { text: `REMOVE #tickets[${index}]` }, stillThere)) return;
    }
  }

  private async entries(): Promise<string[]> {
    return ((await this.table.get(KEY))?.tickets ?? []) as string[];
  }
}
