// Makes a checkout runnable: installs dependencies if they are missing or stale, then builds.
// Plain JavaScript with no imports from packages, because it runs before they exist.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** @type {(path: string) => any} */
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** @returns {boolean} */
function isInstalled() {
  const { dependencies, devDependencies } = readJson('package.json');
  const locked = existsSync('package-lock.json') ? readJson('package-lock.json').packages : {};
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const folder = `node_modules/${name}`;
    if (!existsSync(`${folder}/package.json`)) return false;
    return !locked[folder] || readJson(`${folder}/package.json`).version === locked[folder].version;
  });
}

if (!isInstalled()) {
  console.error('Installing dependencies...');
  // `npm install --global <git URL>` and `npm pack --dry-run` pass their flags down, so reset them.
  const flags = '--include=dev --ignore-scripts --global=false --dry-run=false --no-audit --no-fund';
  execSync(`npm ci ${flags} --prefix .`, { stdio: ['ignore', 2, 2] });
}
await import('./build.js');
