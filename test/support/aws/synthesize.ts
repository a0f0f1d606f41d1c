import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import type { Template } from '../../../scripts/resolve-template.ts';
import { ROOT } from '../cli.ts';

/** The templates, by stack, of an app that has the context of cdk.json. */
export function synthesize(fill: (app: App) => unknown, context = {}): Record<string, Template> {
  const outdir = mkdtempSync(join(tmpdir(), 'dbswarm-synth-'));
  try {
    const base = JSON.parse(readFileSync(join(ROOT, 'cdk.json'), 'utf8')).context;
    const app = new App({
      outdir,
      context: { ...base, ...context },
      treeMetadata: false,
      stackTraces: false,
    });
    fill(app);
    return Object.fromEntries(app.synth().stacks.map(({ stackName, template }) => [stackName, template]));
  } finally {
    rmSync(outdir, { recursive: true, force: true });
  }
}
