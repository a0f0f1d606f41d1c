import * as z from 'zod';
import { text } from '../input/fields.ts';

export const labels = z
  .record(z.string().regex(/^[\w./-]{1,64}$/, 'must be up to 64 letters, digits and . _ - /'), text(200))
  .refine((value) => Object.keys(value).length <= 20, 'takes at most 20 labels.');
