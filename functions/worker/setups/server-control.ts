// What setups and actions need of a SQL server.

import type { Variables } from '../../../shared/planning/setups.ts';
import type { Persisted, Schema } from '../../../shared/store/way-back-store.ts';
import type { TimeLimit } from '../datasets/tables.ts';

/** Schemas, or on MySQL databases. */
export interface SearchPath {
  /** The one that the session began in. */
  home: string;
  /** Where it now looks for a name. */
  path: string[];
}

export interface ServerControl {
  /** Throws unless the variable can take these values. It changes nothing but its own session. */
  scopeOf(name: string, values: string[], setsGlobals: boolean): Promise<'session' | 'global'>;
  /** These, and the ones that the server may move along with them. */
  globals(names: string[]): Promise<Variables>;
  /** Whether a global variable has this value, which is written as a parameter group takes it. */
  hasValue(name: string, value: string): Promise<boolean>;
  /** Runs SET statements, and gives these variables. The connection is of no use afterwards. */
  sessionValues(statements: string[], names: string[]): Promise<Variables>;
  setGlobal(name: string, value: string): Promise<void>;
  /** A variable is left out if the server persists none, or will not say. */
  persisted(names: string[]): Promise<Persisted>;
  setPersisted(name: string, value: string | null): Promise<void>;
  /** Until the server has carried out what it was last told. */
  awaitEffect(timeLimit: TimeLimit): Promise<void>;
  /** Runs one of a setup's statements, for as long as it takes. */
  runStatement(sql: string): Promise<void>;
  /** Ends the transaction and the locks that statements have left, and goes back to the schema that it began in. */
  resetSession(): Promise<void>;
  searchPath(): Promise<SearchPath>;
  /** Of all that these statements name, in any schema. */
  schemaOf(statements: string[]): Promise<Schema>;
  /** Refreshes the statistics of the tables that these statements name, and gives their size. */
  bytesOf(statements: string[]): Promise<number | null>;
  /** Reads the tables that these statements name into the cache, for a limited time. */
  warm(statements: string[], timeLimit: TimeLimit): Promise<void>;
}

/** Whoever changes a server holds this lock on it, so that a late worker cannot undo a restore. */
export const CHANGE_LOCK = 'setups';
