import { contract } from '../contract/contract.ts';
import { useEmbeddedHost } from '../contract/embedded-host.ts';
import { useDatabase } from '../support/database.ts';
import { describeWith } from '../support/needs.ts';

describeWith(['mariadb'], 'the contract, on the embedded host', () => {
  contract(useEmbeddedHost(), useDatabase('mariadb'));
});
