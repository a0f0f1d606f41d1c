import type { Context } from 'hono';
import type * as z from 'zod';
import type { Role } from '../shared/contract/keys.ts';
import type { Host } from '../shared/service/host.ts';

export interface Call<Query> {
  context: Context;
  host: Host;
  query: Query;
  /** A part of the path, such as `id` in `/jobs/:id`. */
  param(name: string): string;
  text(): Promise<string>;
  /** The request's body, parsed but not yet checked. */
  body(): Promise<unknown>;
}

/** One description gives a route its handler, its guard and its OpenAPI entry. */
export interface Route<Query extends z.ZodObject = z.ZodObject> {
  method: 'get' | 'post' | 'put' | 'delete';
  path: string;
  role: Role;
  summary: string;
  query?: Query;
  body?: z.ZodType;
  headers?: Record<string, string>;
  /** By status. Null is a reply with no body, and a list the media types of one that is text. */
  replies: Record<number, z.ZodType | string[] | null>;
  handle(call: Call<z.output<Query>>): Promise<Response>;
}

export const route = <Query extends z.ZodObject>(description: Route<Query>): Route =>
  description as unknown as Route;
