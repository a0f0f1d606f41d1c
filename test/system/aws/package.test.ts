import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { run } from '../../../cli/local-servers/programs.ts';
import { ROOT, useFolder } from '../../support/cli.ts';

const project = useFolder();

it("lets a user's CDK app import the construct, with its types, as the docs show", async () => {
  const modules = join(project, 'node_modules');
  mkdirSync(join(modules, '@types'), { recursive: true });
  for (const part of ['package.json', 'dist'])
    cpSync(join(ROOT, part), join(modules, 'dbswarm', part), { recursive: true });
  for (const name of ['aws-cdk-lib', 'constructs', '@types/node'])
    symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/deploying.md'), 'utf8'));
  const mistake =
    "// @ts-expect-error\nexport const typed = () => new Dbswarm(stack, 'Other', { workerMemoryMb: 'lots' });\n";
  writeFileSync(join(project, 'app.ts'), example + mistake);

  const options = { cwd: project, env: { ...process.env, CDK_OUTDIR: join(project, 'out') } };
  const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  await run(
    process.execPath,
    [join(ROOT, 'node_modules/typescript/bin/tsc'), ...flags, 'app.ts'],
    options,
  ).catch(({ stdout }) => expect.fail(stdout));
  await run(process.execPath, ['app.js'], options);
  const template = readFileSync(join(project, 'out/Bench.template.json'), 'utf8');
  expect(template).toContain('worker.handler');
  expect(template).toMatch(/"SourceSecurityGroupId": \{\s+"Fn::GetAtt": \[\s+"SwarmNetworkWorkers/);
});

it('does not bring the CDK to those who install the CLI', () => {
  const { dependencies, peerDependencies, peerDependenciesMeta } = JSON.parse(
    readFileSync(join(ROOT, 'package.json'), 'utf8'),
  );
  expect(Object.keys(dependencies).join()).not.toMatch(/cdk|constructs/);
  for (const name of Object.keys(peerDependencies)) expect(peerDependenciesMeta[name].optional).toBe(true);
});
