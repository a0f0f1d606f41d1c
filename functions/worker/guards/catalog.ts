// What the guards ask a server about the names in a job's statements. Names are asked for in lower case.

export interface Relation {
  name: string;
  /** A schema, in PostgreSQL. */
  database: string;
  /** A name without a database means it. */
  isVisible: boolean;
  /** Of an index, its table. Otherwise itself. */
  table: string;
  comment: string;
  /** The query of a view. */
  body: string | null;
}

export interface StoredRoutine extends Pick<Relation, 'name' | 'database' | 'isVisible'> {
  /** Null if it is not SQL, or the account may not see it. */
  body: string | null;
  /** The server has it down as one that only reads. */
  onlyReads: boolean;
  /** A read-only session refuses its writes, as it does not those of a function in C. */
  isStoppable: boolean;
}

export interface Catalog {
  /** MySQL looks in the session's database and in these. */
  relationsNamed(names: string[], databases: string[]): Promise<Relation[]>;
  routinesNamed(names: string[]): Promise<StoredRoutine[]>;
}
