import { invalid } from '../../shared/base/errors.ts';
import { validate, whole } from '../../shared/base/input/fields.ts';
import { addressOf } from '../../shared/contract/targets/address.ts';

export interface PostgresLogin {
  /** As in libpq, it may be a socket's folder. */
  host?: string | undefined;
  port?: string | undefined;
  user: string;
  database: string;
}

/** `called` are the flags that gave them, for messages. */
export function postgresUrl(login: PostgresLogin, called: { host: string; port: string }): string {
  const given = login.host?.replace(/^\[(.*)\]$/, '$1') || 'localhost';
  const isFolder = given.startsWith('/');
  if (!isFolder && !/^[\w.-]+$|^[\da-f.]*(:[\da-f.]*){2,}$/i.test(given))
    throw invalid(`${called.host} takes one name, address or socket folder. A port goes in ${called.port}.`);
  const port = validate(whole(1, 65_535), login.port || 5432, called.port);
  const [user, database, folder] = [login.user, login.database, given].map(encodeURIComponent);
  const address = addressOf({ host: isFolder ? 'localhost' : given, port });
  return `postgres://${user}@${address}/${database}${isFolder ? `?host=${folder}` : ''}`;
}
