import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

it.each([
  ['failovers', 'failover'],
  ['spikes', 'spike'],
  ['spikes', 'migration'],
])('docs/%s.md shows the example %s as it is', (page, example) => {
  const job = readFileSync(`examples/drills/${example}.yaml`, 'utf8').replace(/^#.*\n/gm, '');
  expect(readFileSync(`docs/${page}.md`, 'utf8')).toContain(job);
});
