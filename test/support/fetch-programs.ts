import { PROGRAMS } from './programs.ts';

/** Runs once, before the system tests, so that no two suites fetch the same program. */
export default async function fetchPrograms({ provide }) {
  const found = {};
  for (const [name, fetch] of Object.entries(PROGRAMS)) found[name] = await fetch();
  provide('programs', found);
}
