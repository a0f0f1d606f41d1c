// Before a release: adds what a build offers to the promised surface. It never takes a line away.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { SURFACE_FILE, surfaceOf } from './surface.ts';

const before = existsSync(SURFACE_FILE) ? readFileSync(SURFACE_FILE, 'utf8').trim().split('\n') : [];
const lines = new Set([...before, ...(await surfaceOf(resolve(process.argv[2] ?? '.')))]);
writeFileSync(SURFACE_FILE, `${[...lines].sort().join('\n')}\n`);
