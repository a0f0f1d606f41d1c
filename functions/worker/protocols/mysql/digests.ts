// performance_schema's summary of the statements that have run in the target's database.

import { failed } from '../../../../shared/base/errors.ts';
import type { StatementDigest } from '../../../../shared/contract/digests.ts';
import type { Admin } from './admin.ts';

const TABLE = 'performance_schema.events_statements_summary_by_digest';
/** With texts of the usual 1,024 bytes, a reply stays within what a Lambda may return. */
const MOST_TEXT_BYTES = 3_000_000;
const MOST_DIGESTS = 20_000;

/** The most frequent come first. */
export async function readDigests(admin: Admin, seenWithin: number): Promise<StatementDigest[]> {
  const { name, user } = admin.target;
  const isOff =
    (await admin.show('GLOBAL VARIABLES', ['performance_schema'])).get('performance_schema') === 'OFF';
  if (isOff)
    throw failed(
      'no_digests',
      `Target ${name} has performance_schema off. Turn it on, which takes a restart, or capture a slow log.`,
    );
  const hasSamples = await admin.tryQuery(`SELECT QUERY_SAMPLE_TEXT FROM ${TABLE} LIMIT 0`);
  const isRecent = `LAST_SEEN > NOW(6) - INTERVAL ${seenWithin} SECOND`;
  const rows = await admin.tryQuery(
    `SELECT DIGEST AS digest, COUNT_STAR AS runs, IF(${isRecent}, DIGEST_TEXT, NULL) AS shape, IF(${isRecent}, ${hasSamples ? 'QUERY_SAMPLE_TEXT' : 'NULL'}, NULL) AS sample FROM ${TABLE} WHERE SCHEMA_NAME = DATABASE() ORDER BY runs DESC LIMIT ${MOST_DIGESTS}`,
  );
  if (!rows)
    throw failed(
      'missing_right',
      `Target ${name} does not let user ${user} read its digests. Grant SELECT on ${TABLE}.`,
    );
  let bytes = 0;
  return rows.map(({ digest, runs, shape, sample }) => {
    bytes += shape ? Buffer.byteLength(JSON.stringify([shape, sample])) : 0;
    const textOf = (value: unknown): string | null =>
      value && bytes <= MOST_TEXT_BYTES ? String(value) : null;
    return { digest: String(digest), count: Number(runs), text: textOf(shape), sample: textOf(sample) };
  });
}
