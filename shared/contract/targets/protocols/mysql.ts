import { isMysqlUrl, parseMysqlUrl } from './mysql-url.ts';
import { sqlProtocol } from './sql-target.ts';

export const mysql = sqlProtocol({
  protocol: 'mysql',
  called: 'a MySQL',
  library: 'mysql2',
  ownsUrl: isMysqlUrl,
  parseUrl: parseMysqlUrl,
  socketQuery: (socket) => `?socket=${socket}`,
});
