import dns from 'node:dns';
import { once } from 'node:events';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connect, hangUp } from '../../functions/worker/protocols/mysql/connect.ts';
import { parseTarget } from '../../shared/contract/targets/parse-target.ts';
import { makeCertificates } from '../support/certificates.ts';
import { useFolder } from '../support/cli.ts';
import { useDatabase } from '../support/database.ts';
import { describeWith, program } from '../support/needs.ts';
import { useService } from '../support/service.ts';

describeWith(['mariadb', 'openssl'], 'logging in', () => {
  const folder = useFolder();
  const database = useDatabase(
    'mariadb',
    async () => (await makeCertificates(folder, program('openssl'))).serverSettings,
  );
  const api = useService();

  it("trusts Node's extra certificates for an RDS host, and else says where its region's are", async () => {
    const { lookup } = dns;
    vi.spyOn(dns, 'lookup').mockImplementation((_host, options, done) => lookup('127.0.0.1', options, done));
    onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
    const { url } = await database.account();
    const logIn = (region: string) => {
      const named = url.replace('127.0.0.1', `db.c1a2.${region}.rds.amazonaws.com`);
      const { target, secret } = parseTarget('db', { url: named, tls: 'verify-ca' });
      return connect({ target, ...secret }).then(hangUp);
    };
    await expect(logIn('us-gov-east-1')).rejects.toThrow(
      'https://truststore.pki.us-gov-west-1.rds.amazonaws.com/',
    );
    vi.stubEnv('NODE_EXTRA_CA_CERTS', join(folder, 'ca.pem'));
    await logIn('il-central-1');
  });

  it.each([
    ['the inspection', 1],
    ["a trial's connections", 8],
  ])(
    'is seen through when a job is cancelled during %s, since a server counts broken ones',
    async (_, held) => {
      // Once enough logins are under way at once, the job is cancelled. Each greeting comes half a second late.
      let waiting = 0;
      let cancel: (() => void) | undefined;
      const slow = createServer({ allowHalfOpen: true }, (client) => {
        const server = dial(database.port, '127.0.0.1');
        for (const socket of [client, server]) socket.on('error', () => {});
        client.pipe(server);
        if (++waiting === held) cancel?.();
        setTimeout(() => {
          waiting--;
          server.pipe(client);
        }, 500);
      });
      await once(slow.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void slow.close());
      const url = (await database.account()).url.replace(`:${database.port}/`, `:${slow.address().port}/`);
      const before = (await database.status()).Aborted_connects;

      const due = new Promise<void>((resolve) => (cancel = resolve));
      const workloads = [{ use: 'sql', with: { query: 'SELECT 1' } }];
      const { id } = await api.submit({
        targets: await api.target(url),
        workloads,
        workers: 1,
        connections: 64,
      });
      await due;
      await api.ok('POST', `/jobs/${id}/cancel`);
      expect(await api.finished(id)).toMatchObject({ status: 'cancelled' });
      await expect.poll(async () => (await database.status()).Threads_connected).toBe(1);
      expect((await database.status()).Aborted_connects).toBe(before);
    },
  );
});
