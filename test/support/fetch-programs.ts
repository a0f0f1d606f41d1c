import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PROGRAMS } from './programs.ts';

/** Runs once, before the system tests, so that no two suites fetch the same program. */
export default async function fetchPrograms({ provide }) {
  const found = {};
  for (const [name, fetch] of Object.entries(PROGRAMS)) found[name] = await fetch();
  provide('programs', found);
  const scratch = mkdtempSync(join(tmpdir(), 'dbswarm-run-'));
  provide('scratch', scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
