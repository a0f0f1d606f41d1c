// The project's own lint settings, on small trees that break the rules.

import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, useFolder } from '../support/cli.ts';

const folder = useFolder();
let trees = 0;

function rulesBrokenBy(files: Record<string, string>): string[] {
  const root = join(folder, String(trees++));
  for (const [path, text] of Object.entries({ ...files, '.gitignore': '' })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  for (const name of ['biome.json', 'biome-layers.json']) cpSync(join(ROOT, name), join(root, name));
  const { stdout } = spawnSync(
    join(ROOT, 'node_modules/.bin/biome'),
    ['lint', '--reporter=github', '--vcs-enabled=false'],
    {
      cwd: root,
      encoding: 'utf8',
    },
  );
  return [...new Set(stdout.match(/(?<=::error title=lint\/\w+\/)\w+/g))];
}

const uses = (path: string, own: string, other: string) =>
  `import type { ${other} } from '${path}';\nexport type ${own} = ${other}[];\n`;
const LEAF = 'export type B = string;\n';

it.each([
  ['shared/store/a.ts', '../planning/b.ts', []],
  ['shared/planning/a.ts', '../store/b.ts', ['noRestrictedImports']],
  ['shared/base/text/a.ts', '../../contract/b.ts', ['noRestrictedImports']],
  ['functions/worker/steps/a.ts', '../protocols/mysql/b.ts', ['noRestrictedImports']],
  ['functions/worker/a.ts', '../../api/b.ts', ['noRestrictedImports']],
])('%s importing %s breaks %j', (path, imported, rules) => {
  expect(rulesBrokenBy({ [path]: uses(imported, 'A', 'B'), [join(dirname(path), imported)]: LEAF })).toEqual(
    rules,
  );
});

it('refuses a cycle, even one of types', () => {
  const files = { 'cli/a.ts': uses('./b.ts', 'A', 'B'), 'cli/b.ts': uses('./a.ts', 'B', 'A') };
  expect(rulesBrokenBy(files)).toEqual(['noImportCycles']);
});
