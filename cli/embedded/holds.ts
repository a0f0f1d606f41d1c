import type { IncomingMessage, ServerResponse } from 'node:http';
import { hashKey } from '../../shared/keys.ts';

export const HOLD_PATH = '/_host/hold';
export const LAST_HOLD = 'last';

/**
 * A command holds the host with a request that it keeps open, and writes into it the id of a job that it
 * is waiting for. The operating system closes the request if the command is killed, so the host can tell.
 */
export class Holds {
  count = 0;
  hasBeenHeld = false;

  constructor(
    private readonly key: string,
    /** `orphan` is the job of a command that vanished. Gives true if the host is now shutting down. */
    private readonly onRelease: (orphan: string | undefined) => boolean,
  ) {}

  accept(request: IncomingMessage, response: ServerResponse): void {
    if (hashKey(request.headers.authorization ?? '') !== hashKey(`Bearer ${this.key}`)) {
      response.writeHead(401).end();
      return;
    }
    this.count++;
    this.hasBeenHeld = true;
    let jobIds = '';
    request.setEncoding('utf8').on('data', (text) => {
      jobIds += text;
    });
    request
      .on('error', () => {})
      .on('close', () => {
        this.count--;
        const orphan = request.complete ? undefined : jobIds.trim().split('\n').at(-1);
        response.end(this.onRelease(orphan || undefined) ? LAST_HOLD : '');
      });
    response.writeHead(200).flushHeaders();
  }
}
