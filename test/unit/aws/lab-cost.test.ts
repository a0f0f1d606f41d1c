import { expect, it } from 'vitest';
import { labHourlyUsd } from '../../../lib/lab/lab-cost.ts';
import { type LabDatabase, settleLab } from '../../../lib/lab/lab-props.ts';

const MYSQL: LabDatabase = { name: 'one', engine: 'mysql', version: '8.4' };
const costOf = (database: Partial<LabDatabase>) =>
  labHourlyUsd(settleLab({ rds: [{ ...MYSQL, ...database }], diskHosts: false }));

it("adds an instance's hour to its storage's and its secret's share of a month", () => {
  expect(costOf({ instanceClass: 'db.m6g.4xlarge', storageGb: 200 })).toBeCloseTo(1.216 + 23.4 / 730);
  expect(costOf({ instanceClass: 'db.t3.micro', storage: 'io2', iops: 1000 })).toBeCloseTo(
    0.017 + 112.9 / 730,
  );
});

it('asks for a price that it does not know, rather than state a wrong one', () => {
  expect(() => costOf({ instanceClass: 'db.x2g.large' })).toThrow('no price for db.x2g.large');
  expect(costOf({ instanceClass: 'db.x2g.large', hourlyUsd: 1 })).toBeCloseTo(1 + 11.9 / 730);
});

it('refuses a lab that could not be deployed', () => {
  expect(() => settleLab({ rds: [{ ...MYSQL, name: 'ssd' }] })).toThrow('two targets named ssd');
  expect(() => settleLab({ rds: [], diskHosts: false })).toThrow('no databases');
  expect(() => costOf({ storage: 'io1' })).toThrow('needs iops');
});
