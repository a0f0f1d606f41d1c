import { describe } from 'vitest';
import { contract } from '../../contract/contract.ts';
import { useMotoHost } from '../../contract/moto-host.ts';
import { sharedOn, useServer } from '../../support/any-server.ts';
import { describeWith } from '../../support/needs.ts';
import { POSTGRES_VERSIONS } from '../../support/postgres.ts';

for (const server of POSTGRES_VERSIONS)
  describe(`on ${server}`, { tags: ['long'] }, () =>
    describeWith([server, 'moto', 'node-24'], 'the contract, on moto with the synthesized stack', () => {
      contract(useMotoHost(), useServer(server), sharedOn(server));
    }),
  );
