import type { Operation } from '../../../shared/workloads/plan.ts';
import { keywordsOf } from '../../../shared/workloads/sql-text.ts';
import type { Statement } from './program.ts';

/** Locks that outlast a ROLLBACK: the words that take one, and the statement that releases it. */
const LOCKS: [taken: RegExp, release: string][] = [
  [/^LOCK TABLES?\b|^FLUSH .*\b(READ LOCK|FOR EXPORT)\b/, 'UNLOCK TABLES'],
  [/\bGET_LOCK\b/, 'DO RELEASE_ALL_LOCKS()'],
];

/**
 * What puts a connection back in order after a failed statement. Even a first one can leave a transaction
 * open (a CALL, or any under autocommit = 0), and the next BEGIN or COMMIT would commit its half.
 */
export function undoOf({ steps, readOnly }: Operation): Statement[] {
  const texts = steps.flatMap(({ sql }) => sql.map((text) => keywordsOf(text).join(' ')));
  const releases = LOCKS.filter(([taken]) => texts.some((words) => taken.test(words)));
  return ['ROLLBACK', ...releases.map(([, release]) => release)].map((sql) => ({
    index: -1,
    parts: [sql],
    slots: [],
    prepared: false,
    isWrite: false,
    readOnly,
    captures: [],
    request: undefined,
  }));
}
