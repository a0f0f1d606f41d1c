// All that a program can lean on, as one line a fact. It is read from a build, as a user would meet it.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { parse } from 'yaml';

async function flagsOf(root: string, command: string[] = []): Promise<string[]> {
  const args = [join(root, 'dist/dbswarm.js'), ...command, '--help'];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  const name = ['dbswarm', ...command].join(' ');
  // Pasted commands have a usage text of their own, which names their flags anywhere.
  const isPasted = !stdout.includes('\nOptions:');
  const flags = isPasted
    ? [...stdout.matchAll(/(?<=\s)--?[a-zA-Z][\w-]*/g)].map(([flag]) => flag)
    : [...stdout.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( <)?/gm)].flatMap(([, short, long, value]) =>
        [short ?? [], long].flat().map((flag) => flag + (value ? ' VALUE' : '')),
      );
  const [, listing = ''] = stdout.split('\nCommands:');
  const lines = flags.map((flag) => `flag ${name} ${flag}`);
  for (const [, names] of listing.matchAll(/^ {2}(?!help)([a-z|]+)/gm)) {
    lines.push(...names.split('|').map((alias) => `command ${name} ${alias}`));
    lines.push(...(await flagsOf(root, [...command, names.split('|')[0]])));
  }
  return lines;
}

const choicesOf = (schema) => (schema.anyOf ?? schema.oneOf)?.flatMap(choicesOf) ?? [schema];

/** A reply's field keeps all its types on one line, so that it can neither lose one nor gain one. */
function fieldsOf(schema, path: string, isReply: boolean): string[] {
  const choices = choicesOf(schema);
  const types = [...new Set(choices.flatMap(({ type }) => type ?? []))].sort();
  return [
    ...(isReply ? [`${path}: ${types.join(' or ') || 'any'}`] : [path]),
    ...choices.flatMap(({ properties = {}, items, additionalProperties, enum: values = [] }) => [
      ...values.map((value) => `${path} = ${value}`),
      ...Object.entries(properties).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`, isReply)),
      ...(items ? fieldsOf(items, `${path}[]`, isReply) : []),
      ...(additionalProperties?.type || additionalProperties?.anyOf
        ? fieldsOf(additionalProperties, `${path}.*`, isReply)
        : []),
    ]),
  ];
}

function routesOf({ paths }): string[] {
  const schemaOf = (part) => part?.content?.['application/json']?.schema;
  const job = schemaOf(paths['/jobs/{id}'].get.responses[200]);
  const lines = fieldsOf(job, 'field job', true);
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { description = '', parameters = [], requestBody, responses }] of Object.entries(
      methods,
    )) {
      const route = `route ${method.toUpperCase()} ${path}`;
      lines.push(`${route} needs ${/role (\w+)/.exec(description)?.[1] ?? 'no key'}`);
      for (const { name, schema } of parameters)
        lines.push(...fieldsOf(schema, `${route} takes ${name}`, false));
      if (requestBody) lines.push(...fieldsOf(schemaOf(requestBody), `${route} body`, false));
      for (const [status, reply] of Object.entries(responses).filter(([key]) => key !== 'default')) {
        const schema = schemaOf(reply);
        const isJob = JSON.stringify(schema) === JSON.stringify(job);
        lines.push(
          ...(schema && !isJob
            ? fieldsOf(schema, `${route} ${status}`, true)
            : [`${route} ${status}${isJob ? ': job' : ''}`]),
        );
      }
    }
  }
  return lines;
}

async function serviceOf(root: string): Promise<string[]> {
  const home = mkdtempSync(join(tmpdir(), 'dbswarm-test-'));
  const env = { PATH: process.env.PATH, DBSWARM_HOME: home, DBSWARM_API_KEY: 'key' };
  const service = spawn(process.execPath, [join(root, 'dist/dbswarm.js'), 'serve', '--port', '0'], { env });
  try {
    const [url] = /http:[^,]+/.exec(String(await once(service.stdout, 'data')));
    const call = (path: string, body?: Buffer) =>
      fetch(url + path, { method: body ? 'POST' : 'GET', body, headers: { Authorization: 'Bearer key' } });
    const lines = routesOf(await (await call('/openapi.json')).json());
    for (const { name, options } of (await (await call('/workloads')).json()).items)
      lines.push(
        `workload ${name}`,
        ...options.map((one) => `workload ${name} ${one.name} = ${JSON.stringify(one.default)}`),
      );
    const { id } = await (
      await call('/imports', readFileSync(join(root, 'test/fixtures/logs/wrk.txt')))
    ).json();
    for (const format of ['csv', 'csv-trials']) {
      const [heads] = (await (await call(`/jobs/${id}/report?format=${format}`)).text()).split('\n');
      lines.push(...heads.split(',').map((head, index) => `column ${format} ${index + 1} ${head}`));
    }
    return lines;
  } finally {
    service.kill();
    await once(service, 'exit');
    rmSync(home, { recursive: true, force: true });
  }
}

async function exportsOf(root: string): Promise<string[]> {
  const read = (path: string) => readFileSync(join(root, path), 'utf8');
  const lines: string[] = [];
  for (const [entry, { default: file, types }] of Object.entries(JSON.parse(read('package.json')).exports)) {
    const names = file ? Object.keys(await import(pathToFileURL(join(root, file)).href)) : [];
    const typeNames = types
      ? [...read(types).matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(
          ([, list]) => list.match(/\b[A-Z]\w+/g) ?? [],
        )
      : [];
    lines.push(`export ${entry}`, ...[...names, ...typeNames].map((name) => `export ${entry} ${name}`));
  }
  const declarations = readdirSync(join(root, 'dist/types/lib'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.d.ts'))
    .map((path) => read(`dist/types/lib/${path}`));
  const PUBLIC =
    /^export (?:interface|declare class) (Dbswarm\w*|Lab(?:Database|DiskHosts|Props)|WorkerNetworkProps|TargetAccessProps)\b.*\{\n([\s\S]*?)^\}/gm;
  for (const [, name, body] of declarations.join('\n').matchAll(PUBLIC))
    lines.push(
      ...[...body.matchAll(/^ {4}(?:readonly )?(\w+\??):/gm)].map(([, prop]) => `prop ${name}.${prop}`),
    );
  const { inputs, outputs } = parse(read('action.yml'));
  for (const [kind, names] of Object.entries({ input: inputs, output: outputs }))
    lines.push(...Object.keys(names).map((name) => `action ${kind} ${name}`));
  return lines;
}

export const SURFACE_FILE = new URL('../fixtures/released-surface.txt', import.meta.url);

export const surfaceOf = async (root: string): Promise<string[]> => [
  ...new Set([...(await flagsOf(root)), ...(await serviceOf(root)), ...(await exportsOf(root))]),
];
