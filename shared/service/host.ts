import { type OperatorLimits, parseOperatorLimits } from '../contract/operator-limits.ts';
import type { HostProfile } from '../planning/fleet.ts';
import type { AdminTask, AdminTaskReply } from '../store/messages.ts';
import type { Services } from '../store/store.ts';

/** What the API needs from the host that it runs on. */
export interface Host extends Services {
  /** Absent: none is lowered. */
  limits?: OperatorLimits;
  profile(): Promise<HostProfile>;
  /** The keys that the host was set up with. They have the role admin, and are not in the store. */
  adminKeys(): Promise<string[]>;
  /** Starts a stored job. Doing so twice starts it once. */
  launch(jobId: string): Promise<void>;
  /** Has a worker do it, since only workers can reach targets. */
  runAdminTask(adminTask: AdminTask): Promise<AdminTaskReply>;
}

export const limitsOf = (host: Host): OperatorLimits => host.limits ?? parseOperatorLimits();
