// The refusals that moto does not make. The contract suite covers the rest.
import { expect, it, onTestFinished } from 'vitest';
import { secretsClient, secretsManager } from '../../../shared/aws/secrets-manager.ts';
import { listen } from '../../support/aws/http.ts';
import { clientConfig } from '../../support/aws/moto.ts';

/** Answers each call with the next of `replies`: the name of an error, or a body. */
async function scripted(...replies: (string | object)[]) {
  const calls: string[] = [];
  const server = await listen(async ({ headers }) => {
    calls.push(String(headers['x-amz-target']).split('.')[1]);
    const reply = replies.shift();
    const isError = typeof reply === 'string';
    return { status: isError ? 400 : 200, body: JSON.stringify(isError ? { __type: reply } : reply) };
  });
  onTestFinished(server.stop);
  return { calls, secrets: secretsManager(secretsClient(clientConfig(server.url)), 'dbswarm/x/') };
}

it('waits for a deleted secret to give up its name', async () => {
  const { calls, secrets } = await scripted('InvalidRequestException', 'ResourceNotFoundException', {});
  expect(await secrets.put('targets/a', { password: 'p' })).toBe('targets/a');
  expect(calls).toEqual(['GetSecretValue', 'GetSecretValue', 'CreateSecret']);
});

it("makes no new version of an unchanged secret, and never deletes a user's", async () => {
  const { calls, secrets } = await scripted({ SecretString: '{"password":"p"}' });
  await secrets.put('targets/a', { password: 'p' });
  await secrets.delete('arn:aws:secretsmanager:us-east-1:123456789012:secret:theirs-AbC123');
  expect(calls).toEqual(['GetSecretValue']);
});

it('does not quote a secret that is not JSON', async () => {
  const { secrets } = await scripted({ SecretString: 'hunter2' });
  const error = await secrets.get('targets/a').catch((thrown) => thrown);
  expect(error.code).toBe('bad_secret');
  expect(error.message).not.toContain('hunter2');
});
