import * as z from 'zod';
import { whole } from '../shared/base/input/fields.ts';

export const cursor = z.string().min(1).max(200).optional().describe('The nextCursor of the page before');

export const paging = { limit: whole(1, 200).default(50), cursor };
