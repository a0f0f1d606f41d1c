import { STATUS_CODES } from 'node:http';
import type * as z from 'zod';
import { toJsonSchema } from '../shared/input/json-schema.ts';
import { VERSION } from '../shared/version.ts';
import { problem } from './problem.ts';
import type { Route } from './route.ts';

function contentOf(reply: z.ZodType | string[]): object {
  if (!Array.isArray(reply)) return { 'application/json': { schema: toJsonSchema(reply, 'output') } };
  return Object.fromEntries(reply.map((mediaType) => [mediaType, {}]));
}

function operationOf({ path, role, summary, query, headers = {}, body, replies }: Route): object {
  const queryFields = (query && (toJsonSchema(query, 'input').properties as Record<string, object>)) ?? {};
  const required = (query && (toJsonSchema(query, 'input').required as string[])) ?? [];
  const text = { type: 'string' };
  const parameters = [
    ...(path.match(/(?<=:)\w+/g) ?? []).map((name) => ({ name, in: 'path', required: true, schema: text })),
    ...Object.entries(queryFields).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: 'header',
      description,
      schema: text,
    })),
  ];
  const responses = Object.entries(replies).map(([status, schema]) => [
    status,
    {
      description: STATUS_CODES[status],
      ...(schema && { content: contentOf(schema) }),
    },
  ]);
  return {
    summary,
    description: `Needs a key with the role ${role}${role === 'admin' ? '' : ' or above'}.`,
    parameters,
    ...(body && {
      requestBody: {
        required: true,
        content: { 'application/json': { schema: toJsonSchema(body, 'input') } },
      },
    }),
    responses: { ...Object.fromEntries(responses), default: { $ref: '#/components/responses/Problem' } },
  };
}

export function openApiDocument(routes: Route[]): object {
  const open = (summary: string): object => ({
    get: { summary, security: [], responses: { 200: { description: 'OK' } } },
  });
  const paths: Record<string, object> = {
    '/health': open('Whether the service is up'),
    '/openapi.json': open('This document'),
  };
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method]: operationOf(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'dbswarm', version: VERSION },
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: {
          description: 'An RFC 9457 problem document',
          content: { 'application/problem+json': { schema: toJsonSchema(problem, 'output') } },
        },
      },
    },
  };
}
