import * as z from 'zod';

export const warning = z.object({ code: z.string(), message: z.string() });
export type Warning = z.output<typeof warning>;
