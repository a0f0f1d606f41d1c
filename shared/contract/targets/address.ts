import type { Address, SqlNode } from './target.ts';

export const addressOf = ({ host, port, socket }: Address): string =>
  socket ?? `${host.includes(':') ? `[${host}]` : host}:${port}`;

export const nodeName = (node: SqlNode): string => `${addressOf(node)}/${node.database}`;

export const isLoopback = (host: string): boolean => /^(localhost|::1|127(\.\d+){1,3})$/i.test(host);

export const isRdsHost = (host: string): boolean => /\.rds\.amazonaws\.com(\.cn)?$/.test(host);

export const isRdsProxy = (host: string): boolean => isRdsHost(host) && host.includes('.proxy-');

/** A `%` that starts no escape is taken as typed: passwords are often pasted without encoding. */
export function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Strips what a paste brings along. */
export const unwrap = (pasted: string): string => pasted.trim().replace(/^(["'`])(.*)\1$|^<(.*)>$/s, '$2$3');

/** The user of a Basic login. */
export function basicUser(authorization = ''): string | undefined {
  const login = /^Basic +(\S+)$/i.exec(authorization)?.[1];
  return login && Buffer.from(login, 'base64').toString().split(':')[0];
}
