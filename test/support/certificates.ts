import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Program, run } from '../../cli/local-servers/programs.ts';

/** A CA, a server certificate that it signed for 127.0.0.1 alone, and a CA that signed nothing. */
export async function makeCertificates(folder: string, { path, env }: Program) {
  const openssl = (args: string) =>
    run(path, args.split(' '), { cwd: folder, env: { ...process.env, ...env } });
  const newKey = '-newkey rsa:2048 -nodes';
  for (const name of ['ca', 'other'])
    await openssl(`req -x509 ${newKey} -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`);
  await openssl(`req ${newKey} -subj /CN=server -keyout server.key -out server.csr`);
  writeFileSync(join(folder, 'names'), 'subjectAltName=IP:127.0.0.1');
  await openssl(
    'x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -days 2 -extfile names -out server.pem',
  );
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  return {
    ca: read('ca.pem'),
    otherCa: read('other.pem'),
    cert: read('server.pem'),
    key: read('server.key'),
    serverSettings: [
      `--ssl-cert=${folder}/server.pem`,
      `--ssl-key=${folder}/server.key`,
      `--ssl-ca=${folder}/ca.pem`,
    ],
  };
}
