// Stands in for Lambda's runtime: loads a bundle, and answers one invocation at a time.
import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
const loading = import(pathToFileURL(process.argv[2]));
process.on('message', async ({ name, event, arn }) => {
  const handler = (await loading)[name];
  const reply = await handler(event, { awsRequestId: randomUUID(), invokedFunctionArn: arn }).then(
    (payload) => ({ payload: payload ?? null }),
    (error) => ({ failed: true, payload: { errorType: error.name, errorMessage: error.message } }),
  );
  // The log comes by another pipe than the reply, so it says where it ends.
  process.stderr.write('END\n');
  process.send({ ...reply, node: process.version });
});
