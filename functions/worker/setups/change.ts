// A server that is being changed, and the record of its way back.

import type { Services } from '../../../shared/store/store.ts';
import type { WayBack } from '../../../shared/store/way-back-store.ts';
import type { TimeLimit } from '../datasets/tables.ts';
import type { SqlConnection } from '../protocols/protocol.ts';

export interface Change extends Pick<Services, 'store' | 'parameterGroups'>, TimeLimit {
  /** It holds the lock. */
  db: SqlConnection;
  wayBack: WayBack;
}

export const saveWayBack = ({ store, wayBack }: Change): Promise<void> => store.waysBack.put(wayBack);
