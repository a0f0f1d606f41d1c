// Finds where an HTTP/1.1 response ends, and keeps nothing of its body.

export interface ResponseSink {
  responded(status: number, keepsAlive: boolean): void;
  /** The bytes are not HTTP, so the connection cannot be trusted again. */
  garbled(problem: string): void;
}

const IDLE = 0;
const HEAD = 1;
const BODY = 2;
const CHUNK_SIZE = 3;
const CHUNK = 4;
const CHUNK_END = 5;
const TRAILERS = 6;
const UNTIL_CLOSE = 7;
const COMPLETE = 8;
const BROKEN = 9;

const LF = 0x0a;
const MAX_HEAD_BYTES = 256 * 1024;

const STATUS_LINE = /^HTTP\/1\.([01]) ([1-9]\d\d)(?:[ \r\n])/;
const FRAMING_HEADER = /\n(content-length|transfer-encoding|connection):[ \t]*([^\r\n]*)/gi;
const END_OF_HEAD = /\n\r?\n/g;

export class ResponseFramer {
  private state = IDLE;
  /** The head, or a chunk's line, as far as it has come. */
  private text = '';
  private bytesLeft = 0;
  private status = 0;
  private keepsAlive = true;
  private hasNoBody = false;

  constructor(private readonly sink: ResponseSink) {}

  /** Call it with each request. The reply to HEAD has a length and no body. */
  expect(isHead: boolean): void {
    this.state = HEAD;
    this.text = '';
    this.hasNoBody = isHead;
  }

  /** Keeps no reference to `bytes`, so the caller may reuse them. */
  feed(bytes: Buffer, end: number): void {
    let at = 0;
    while (at < end && this.state < COMPLETE) at = this.step(bytes, at, end);
    // Bytes past the end belong to no request, so the connection is not used again.
    if (this.state === COMPLETE) this.complete(this.keepsAlive && at === end);
  }

  /** The peer has closed. Gives true if that ended a response. */
  close(): boolean {
    if (this.state !== UNTIL_CLOSE) return false;
    this.complete(false);
    return true;
  }

  private complete(keepsAlive: boolean): void {
    this.state = IDLE;
    this.sink.responded(this.status, keepsAlive);
  }

  private step(bytes: Buffer, at: number, end: number): number {
    const { state } = this;
    if (state === HEAD) return this.head(bytes, at, end);
    if (state === UNTIL_CLOSE) return end;
    if (state === IDLE) return this.garble('it sent a response to no request');
    if (state === BODY || state === CHUNK) {
      const taken = Math.min(this.bytesLeft, end - at);
      this.bytesLeft -= taken;
      if (this.bytesLeft === 0) this.state = state === BODY ? COMPLETE : CHUNK_END;
      return at + taken;
    }
    let lineEnd = at;
    while (lineEnd < end && bytes[lineEnd] !== LF) lineEnd++;
    this.text += bytes.toString('latin1', at, lineEnd);
    if (this.text.length > MAX_HEAD_BYTES) return this.garble('it sent a line with no end');
    if (lineEnd < end) this.line(this.text.trim());
    return lineEnd + 1;
  }

  private line(line: string): void {
    this.text = '';
    if (this.state === TRAILERS) this.state = line ? TRAILERS : COMPLETE;
    else if (this.state === CHUNK_END && !line) this.state = CHUNK_SIZE;
    else if (this.state === CHUNK_SIZE && /^[\da-f]{1,13}[ \t]*(;|$)/i.test(line)) {
      this.bytesLeft = Number.parseInt(line, 16);
      this.state = this.bytesLeft ? CHUNK : TRAILERS;
    } else this.garble('it sent a broken chunk');
  }

  private head(bytes: Buffer, at: number, end: number): number {
    const before = this.text.length;
    // In pieces, so that a large body is not turned into text.
    const upTo = Math.min(end, at + 512 + before);
    const text = this.text + bytes.toString('latin1', at, upTo);
    END_OF_HEAD.lastIndex = Math.max(0, before - 2);
    if (!END_OF_HEAD.test(text)) {
      this.text = text;
      if (!'HTTP/1.'.startsWith(text.slice(0, 7))) return this.garble('its reply is not HTTP/1.1');
      return text.length > MAX_HEAD_BYTES ? this.garble('it sent headers with no end') : upTo;
    }
    const length = END_OF_HEAD.lastIndex;
    this.text = '';
    this.parseHead(text.slice(0, length));
    return at + length - before;
  }

  private parseHead(head: string): unknown {
    const statusLine = STATUS_LINE.exec(head);
    if (!statusLine) return this.garble('its reply is not HTTP/1.1');
    this.status = Number(statusLine[2]);
    if (this.status === 101) return this.garble('it switched to another protocol');
    // An interim response: the real one follows.
    if (this.status < 200) return;

    let length: string | undefined;
    let encoding = '';
    this.keepsAlive = statusLine[1] === '1';
    FRAMING_HEADER.lastIndex = 0;
    for (let header = FRAMING_HEADER.exec(head); header; header = FRAMING_HEADER.exec(head)) {
      const value = (header[2] as string).trimEnd();
      const nameLength = (header[1] as string).length;
      if (nameLength === 'transfer-encoding'.length) encoding = value;
      else if (nameLength === 'connection'.length)
        this.keepsAlive = /keep-alive/i.test(value) || (this.keepsAlive && !/close/i.test(value));
      else if (/^\d{1,15}$/.test(value) && (length ?? value) === value) length = value;
      else return this.garble('it sent a Content-Length that cannot be read');
    }

    if (this.hasNoBody || this.status === 204 || this.status === 304) this.state = COMPLETE;
    else if (encoding) this.state = /chunked$/i.test(encoding) ? CHUNK_SIZE : UNTIL_CLOSE;
    else if (length === undefined) this.state = UNTIL_CLOSE;
    else {
      this.bytesLeft = Number(length);
      this.state = this.bytesLeft ? BODY : COMPLETE;
    }
  }

  private garble(problem: string): number {
    this.state = BROKEN;
    this.sink.garbled(problem);
    return Infinity;
  }
}
