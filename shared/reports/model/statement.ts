import type { Table } from './table.ts';

export interface Statement {
  /** One word, such as "fail" or "worse". */
  tag: string | null;
  text: string;
  details: string[];
  table?: Table;
  /** To be copied as they are. */
  lines?: string[];
}
