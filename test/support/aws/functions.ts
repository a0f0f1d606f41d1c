import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { REGION, resolve, resourcesOf, type Template } from '../../../scripts/resolve-template.ts';
import { ROOT } from '../cli.ts';
import { program } from '../needs.ts';

export interface Invocation {
  bundle: string;
  event;
  process: ChildProcess;
  /** Its standard error. */
  log: string;
  result: Promise<{ payload; failed?: boolean; node?: string }>;
}

/** The template's functions, run from the real bundles under Node 24, with a new process each invocation. */
export function lambdaFunctions(
  template: Template,
  folder: string,
  endpoint: string,
  known: Record<string, string>,
) {
  // Away from the checkout, so that a bundle cannot lean on its node_modules.
  const code = join(folder, 'code');
  cpSync(join(ROOT, 'dist/lambda'), code, { recursive: true });
  const functions = resourcesOf(template, 'AWS::Lambda::Function').map(([id, properties]) => {
    const [bundle, name] = properties.Handler.split('.');
    return { id, bundle, name, properties };
  });
  const named = (bundle: string) => functions.find((candidate) => candidate.bundle === bundle);
  const invocations: Invocation[] = [];
  /** Replaces variables of the template's. */
  const overrides: Record<string, string> = {};

  function launch(bundle: string): ChildProcess {
    const env = {
      ...resolve(template, named(bundle).properties.Environment.Variables, known),
      AWS_REGION: REGION,
      AWS_ENDPOINT_URL: endpoint,
      // Tells the recorder whose call it is.
      AWS_ACCESS_KEY_ID: bundle,
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_EC2_METADATA_DISABLED: 'true',
      NODE_COMPILE_CACHE: join(folder, 'compiled'),
    };
    const command = [
      program('node-24').path,
      join(import.meta.dirname, 'runtime.js'),
      join(code, `${bundle}.js`),
    ];
    // Lambda's limit on descriptors.
    return spawn('/bin/sh', ['-c', 'ulimit -n 1024 && exec "$@"', 'sh', ...command], {
      env,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
  }

  /** Started ahead, so that a busy machine's slow starts do not make a worker late. */
  const spares = new Map<string, ChildProcess[]>(
    functions.map(({ bundle }) => [
      bundle,
      Array.from({ length: bundle === 'worker' ? 3 : 1 }, () => launch(bundle)),
    ]),
  );

  function invoke(bundle: string, event): Invocation {
    spares.get(bundle).push(launch(bundle));
    const child = spares.get(bundle).shift();
    const arn = resolve(template, { 'Fn::GetAtt': [named(bundle).id, 'Arn'] });
    child.send({ name: named(bundle).name, event, overrides, arn }, () => {});
    let reply = { failed: true, payload: { errorType: 'Runtime.ExitError', errorMessage: 'Runtime exited' } };
    child.once('message', (message: typeof reply) => {
      reply = message;
    });
    const invocation = {
      bundle,
      event,
      process: child,
      log: '',
      result: once(child, 'close').then(() => reply),
    };
    child.stderr.on('data', (text) => {
      invocation.log += text;
    });
    invocations.push(invocation);
    return invocation;
  }

  return {
    invoke,
    invocations,
    overrides,
    bundleOf: (arn: string): string => functions.find(({ id }) => arn.endsWith(id)).bundle,
    async stop() {
      for (const spare of [...spares.values()].flat()) spare.kill('SIGKILL');
      for (const invocation of invocations) invocation.process.kill('SIGKILL');
      await Promise.all(invocations.map(({ result }) => result));
    },
  };
}
