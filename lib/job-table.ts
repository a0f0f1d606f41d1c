import { RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Effect, type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';

export type TableAction =
  'GetItem' | 'Query' | 'Scan' | 'PutItem' | 'UpdateItem' | 'DeleteItem' | 'BatchWriteItem';

const WRITES: TableAction[] = ['PutItem', 'UpdateItem', 'DeleteItem', 'BatchWriteItem'];
/** The partitions that say who may call the service, and where and when it may send load and messages. */
const REGISTRIES = ['keys', 'targets', 'channels', 'schedules'];

const named = (actions: TableAction[]): string[] => actions.map((action) => `dynamodb:${action}`);

/** The one table. It holds every result, so it outlives the stack. */
export class JobTable extends Construct {
  readonly table: Table;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.table = new Table(this, 'Table', {
      partitionKey: { name: 'pk', type: AttributeType.STRING },
      sortKey: { name: 'sk', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      // A first deployment that fails leaves nothing behind.
      removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
    });
  }

  /** Everything, the registries included. A migration scans. */
  grantAll(role: IRole): void {
    this.allow(role, ['GetItem', 'Query', 'Scan', ...WRITES]);
  }

  /** Reads, and these writes anywhere but in the registries. */
  grantJobAccess(role: IRole, writes: TableAction[] = WRITES): void {
    this.allow(role, ['GetItem', 'Query', ...writes]);
    role.addToPrincipalPolicy(
      new PolicyStatement({
        effect: Effect.DENY,
        actions: named(writes),
        resources: [this.table.tableArn],
        conditions: { 'ForAnyValue:StringEquals': { 'dynamodb:LeadingKeys': REGISTRIES } },
      }),
    );
  }

  private allow(role: IRole, actions: TableAction[]): void {
    role.addToPrincipalPolicy(
      new PolicyStatement({ actions: named(actions), resources: [this.table.tableArn] }),
    );
  }
}
