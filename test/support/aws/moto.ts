import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { REGION } from '../../../scripts/resolve-template.ts';
import { program } from '../needs.ts';

export const clientConfig = (endpoint: string) => ({
  endpoint,
  region: REGION,
  credentials: { accessKeyId: 'test', secretAccessKey: 'dummy' },
});

/** `callbackPort` is where its state machines send their calls, Lambda's among them. */
export async function startMoto(callbackPort: number) {
  const python = join(dirname(program('moto').path), 'python');
  const child = spawn(python, [join(import.meta.dirname, 'moto-launcher.py')], {
    env: { MOTO_PORT: String(callbackPort), AWS_EC2_METADATA_DISABLED: 'true', AWS_DEFAULT_REGION: REGION },
  });
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  const exited = once(child, 'exit');
  const [port] = await Promise.race([
    once(child.stdout, 'data'),
    exited.then(() => Promise.reject(new Error(`moto ended: ${errors}`))),
  ]);
  return {
    url: `http://127.0.0.1:${Number(port)}`,
    errors: () => errors,
    stop() {
      child.stdin.end();
      return exited;
    },
  };
}
