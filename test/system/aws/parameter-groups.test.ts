// moto keeps the groups, and a real server stands in for the instance. The test carries a group's values over to it, as RDS would.

import {
  CreateDBInstanceCommand,
  CreateDBParameterGroupCommand,
  DescribeDBParametersCommand,
  ModifyDBParameterGroupCommand,
  RDSClient,
} from '@aws-sdk/client-rds';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { sqlServersOf } from '../../../functions/worker/access.ts';
import { recordGlobals, restoreGlobals, setGlobals } from '../../../functions/worker/setups/globals.ts';
import { awsParameterGroups } from '../../../shared/aws/parameter-groups.ts';
import { parseTarget } from '../../../shared/contract/targets/parse-target.ts';
import { statementsOf } from '../../../shared/service/unrestored.ts';
import { clientConfig, startMoto } from '../../support/aws/moto.ts';
import { useDatabase } from '../../support/database.ts';
import { useLocalServices } from '../../support/local-services.ts';
import { describeWith } from '../../support/needs.ts';
import { adminUrl } from '../../support/setups.ts';

describeWith(['mariadb', 'moto'], 'a parameter group', () => {
  const database = useDatabase('mariadb');
  const services = useLocalServices();
  const hosts: Record<string, string> = {};
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let rds: RDSClient;
  const groups = () => awsParameterGroups(['own', 'shared'], clientConfig(moto.url));
  const parameters = async () =>
    (await rds.send(new DescribeDBParametersCommand({ DBParameterGroupName: 'own' }))).Parameters;

  beforeAll(async () => {
    moto = await startMoto(1);
    rds = new RDSClient(clientConfig(moto.url));
    for (const DBParameterGroupName of ['own', 'shared', 'unlisted'])
      await rds.send(
        new CreateDBParameterGroupCommand({
          DBParameterGroupName,
          DBParameterGroupFamily: 'mysql8.0',
          Description: 'test',
        }),
      );
    const Parameters = [
      {
        ParameterName: 'innodb_io_capacity',
        ParameterValue: '200',
        Source: 'user',
        ApplyType: 'dynamic',
        ApplyMethod: 'immediate',
      },
      {
        ParameterName: 'innodb_read_io_threads',
        ParameterValue: '4',
        Source: 'user',
        ApplyType: 'static',
        ApplyMethod: 'pending-reboot',
      },
    ];
    await rds.send(new ModifyDBParameterGroupCommand({ DBParameterGroupName: 'own', Parameters }));
    for (const [name, DBParameterGroupName] of Object.entries({
      a: 'own',
      b: 'shared',
      c: 'shared',
      d: 'unlisted',
      e: undefined,
    })) {
      const input = {
        DBInstanceIdentifier: name,
        DBParameterGroupName,
        Engine: 'mysql',
        DBInstanceClass: 'db.t4g.micro',
        AllocatedStorage: 20,
      };
      hosts[name] = (await rds.send(new CreateDBInstanceCommand(input))).DBInstance.Endpoint.Address;
    }
  });
  afterAll(() => moto.stop());

  it.each([
    ['b', 'innodb_io_capacity', 'is also that of c'],
    ['d', 'innodb_io_capacity', 'List it under parameterGroups'],
    ['e', 'innodb_io_capacity', 'has the default parameter group'],
    ['a', 'innodb_read_io_threads', 'takes a reboot'],
    ['a', 'innodb_doublewrite', 'does not let parameter group own change'],
  ])('is refused for instance %s and %s', (instance, name, message) =>
    expect(groups().find(hosts[instance], [name])).rejects.toThrow(message),
  );

  it('is changed, waited for and put back', async () => {
    const { target, secret } = parseTarget('a', { url: adminUrl(database, 'mysql') });
    const [server] = (
      await sqlServersOf(services.secrets, { ...target, secretRef: await services.secrets.put('a', secret) })
    ).shards;
    const wayBack = { jobId: 'job', target: { ...target, host: hosts.a }, globals: {} };
    const inGroup = async () =>
      (await parameters()).find(({ ParameterName }) => ParameterName === 'innodb_io_capacity').ParameterValue;
    const takesEffect = async (value: string, changing: Promise<void>) => {
      let isDone = false;
      const done = changing.then(() => (isDone = true));
      await expect.poll(inGroup).toBe(value);
      expect(isDone).toBe(false);
      await database.sql(`SET GLOBAL innodb_io_capacity = ${value}`);
      await done;
    };
    const { signal } = new AbortController();
    await server.withConnection(signal, async (db) => {
      const change = {
        store: services.store,
        parameterGroups: groups(),
        db,
        wayBack,
        signal,
        deadlineMs: Infinity,
      };
      await recordGlobals(change, ['innodb_io_capacity']);
      expect(statementsOf(await services.store.waysBack.get('a'))).toEqual([
        expect.stringMatching(/^aws rds modify-db-parameter-group .*own.*"200"/),
      ]);
      await takesEffect('900', setGlobals(change, { innodb_io_capacity: '900' }));
      await takesEffect('200', restoreGlobals(change));
    });
    expect(await services.store.waysBack.pending()).toEqual([]);
  });
});
