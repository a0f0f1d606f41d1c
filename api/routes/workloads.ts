import { workloadInfo } from '../../shared/contract/dry-run.ts';
import { pageOf } from '../../shared/contract/result.ts';
import { describeWorkload, WORKLOADS } from '../../shared/workloads/catalog.ts';
import { type Route, route } from '../route.ts';

export const workloadRoutes: Route[] = [
  route({
    method: 'get',
    path: '/workloads',
    role: 'read',
    summary: 'List workloads and their options',
    replies: { 200: pageOf(workloadInfo) },
    handle: async ({ context }) => context.json({ items: WORKLOADS.map(describeWorkload), nextCursor: null }),
  }),
];
