// Stands in for Lambda's runtime: loads a bundle, answers one invocation, and ends.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
const [[{ name, event, overrides, arn }], module] = await Promise.all([
  once(process, 'message'),
  import(pathToFileURL(process.argv[2])),
]);
Object.assign(process.env, overrides);
const reply = await module[name](event, { awsRequestId: randomUUID(), invokedFunctionArn: arn }).then(
  (payload) => ({ payload: payload ?? null }),
  (error) => ({ failed: true, payload: { errorType: error.name, errorMessage: error.message } }),
);
process.send({ ...reply, node: process.version }, () => process.exit());
