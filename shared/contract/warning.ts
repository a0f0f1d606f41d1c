import * as z from 'zod';

export const warning = z.object({ code: z.string(), message: z.string() });
export type Warning = z.output<typeof warning>;

/** The codes of the errors that are the load generator's own, and not the target's. */
export const GENERATOR_LIMITS = ['too_many_ports', 'too_many_files'];
