import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: {
    dbswarm: 'bin/dbswarm.ts',
    'host-process': 'cli/embedded/host-process.ts',
    'worker-process': 'cli/embedded/worker-process.ts',
    'engine-thread': 'functions/worker/engine/engine-thread.ts',
  },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks, which keeps start-up short.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  // These hold a native module, so npm has to install them.
  external: ['dynalite', 'classic-level'],
  banner: {
    js: "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);",
  },
  logOverride: { 'direct-eval': 'silent' },
  write: false,
});

// Unchanged files are left alone, so that a rebuild does not pull them from under a running job.
mkdirSync('dist', { recursive: true });
for (const { path, contents } of outputFiles) {
  if (!existsSync(path) || !readFileSync(path).equals(contents)) writeFileSync(path, contents);
}
const current = new Set(outputFiles.map(({ path }) => basename(path)));
for (const name of readdirSync('dist')) {
  if (name.endsWith('.js') && !current.has(name)) rmSync(join('dist', name));
}
chmodSync('dist/dbswarm.js', 0o755);
