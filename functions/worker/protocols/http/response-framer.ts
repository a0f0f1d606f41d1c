// Finds where an HTTP/1.1 response ends, and keeps nothing of its body.
import { PROTOCOL, ResponseHead } from './response-head.ts';

export interface ResponseSink {
  responded(status: number, keepsAlive: boolean): void;
  /** The bytes are not HTTP, so the connection cannot be trusted again. */
  garbled(problem: string): void;
}

const IDLE = 0;
const STATUS = 1;
const HEADERS = 2;
const BODY = 3;
const CHUNK_SIZE = 4;
const CHUNK = 5;
const CHUNK_END = 6;
const TRAILERS = 7;
const UNTIL_CLOSE = 8;
const COMPLETE = 9;
const BROKEN = 10;

const LF = 0x0a;
const TAB = 0x09;
const SPACE = 0x20;
const MAX_HEAD_BYTES = 256 * 1024;
const NOT_HTTP = 'its reply is not HTTP/1.1';

export class ResponseFramer {
  private state = IDLE;
  private readonly head = new ResponseHead();
  /** The start of a line that a read cut short. */
  private held = '';
  /** Of the lines since the request, or since the last chunk. */
  private lineBytes = 0;
  /** The bytes that `head` was read from, if one read began with them all. Most responses repeat them. */
  private readonly known = Buffer.alloc(1024);
  private knownLength = 0;
  private bytesLeft = 0;
  private hasNoBody = false;

  constructor(private readonly sink: ResponseSink) {}

  /** Call it with each request. The reply to HEAD has a length and no body. */
  expect(isHead: boolean): void {
    this.state = STATUS;
    this.held = '';
    this.lineBytes = 0;
    this.hasNoBody = isHead;
  }

  /** Keeps no reference to `bytes`, so the caller may reuse them. */
  feed(bytes: Buffer, end: number): void {
    let at = this.state === STATUS && this.lineBytes === 0 ? this.firstRead(bytes, end) : 0;
    while (at < end && this.state < COMPLETE) at = this.step(bytes, at, end);
    // Bytes past the end belong to no request, so the connection is not used again.
    if (this.state === COMPLETE) this.complete(this.head.keepsAlive && at === end);
  }

  /** The peer has closed. Gives true if that ended a response. */
  close(): boolean {
    if (this.state !== UNTIL_CLOSE) return false;
    this.complete(false);
    return true;
  }

  private complete(keepsAlive: boolean): void {
    this.state = IDLE;
    this.sink.responded(this.head.status, keepsAlive);
  }

  private firstRead(bytes: Buffer, end: number): number {
    const { known, knownLength } = this;
    if (knownLength && knownLength <= end && bytes.compare(known, 0, knownLength, 0, knownLength) === 0) {
      this.endHead();
      return knownLength;
    }
    let at = 0;
    while (at < end && this.state <= HEADERS) at = this.step(bytes, at, end);
    const isWhole = this.state > HEADERS && this.state !== BROKEN && at <= known.length;
    this.knownLength = isWhole ? bytes.copy(known, 0, 0, at) : 0;
    return at;
  }

  private step(bytes: Buffer, at: number, end: number): number {
    const { state } = this;
    if (state === UNTIL_CLOSE) return end;
    if (state === IDLE) return this.garble('it sent a response to no request');
    if (state === BODY || state === CHUNK) {
      const taken = Math.min(this.bytesLeft, end - at);
      this.bytesLeft -= taken;
      this.lineBytes = 0;
      if (this.bytesLeft === 0) this.state = state === BODY ? COMPLETE : CHUNK_END;
      return at + taken;
    }
    let lineEnd = at;
    while (lineEnd < end && bytes[lineEnd] !== LF) lineEnd++;
    this.lineBytes += lineEnd - at + 1;
    if (this.lineBytes > MAX_HEAD_BYTES) return this.garble('it sent headers with no end');
    if (lineEnd < end && !this.held) this.line(bytes, at, lineEnd);
    else this.hold(bytes.toString('latin1', at, lineEnd), lineEnd < end);
    return lineEnd + 1;
  }

  private hold(piece: string, endsLine: boolean): void {
    const text = this.held + piece;
    this.held = endsLine ? '' : text;
    if (endsLine) this.line(Buffer.from(text, 'latin1'), 0, text.length);
    // Another protocol may never send a line's end.
    else if (this.state === STATUS && !PROTOCOL.startsWith(text.slice(0, PROTOCOL.length)))
      this.garble(NOT_HTTP);
  }

  private line(bytes: Buffer, from: number, lineEnd: number): void {
    const { state, head } = this;
    let to = lineEnd;
    while (to > from && (bytes[to - 1] as number) <= SPACE) to--;
    if (state === STATUS) {
      if (head.begin(bytes, from, to)) this.state = HEADERS;
      else this.garble(NOT_HTTP);
    } else if (state === HEADERS) {
      // A line of blanks is a folded one, and not the end.
      if (to > from || bytes[from] === SPACE || bytes[from] === TAB) head.header(bytes, from, to);
      else {
        head.end();
        this.endHead();
      }
    } else if (state === TRAILERS) this.state = to === from ? COMPLETE : TRAILERS;
    else if (state === CHUNK_END && to === from) this.state = CHUNK_SIZE;
    else this.beginChunk(bytes.toString('latin1', from, to));
  }

  private endHead(): void {
    const { status, encoding, length } = this.head;
    this.bytesLeft = length;
    if (status === 101) this.garble('it switched to another protocol');
    // An interim response: the real one follows.
    else if (status < 200) this.state = STATUS;
    else if (this.hasNoBody || status === 204 || status === 304) this.state = COMPLETE;
    else if (encoding !== 'none') this.state = encoding === 'chunked' ? CHUNK_SIZE : UNTIL_CLOSE;
    else if (Number.isNaN(length)) this.garble('it sent a Content-Length that cannot be read');
    else this.state = length < 0 ? UNTIL_CLOSE : length ? BODY : COMPLETE;
  }

  private beginChunk(line: string): void {
    if (this.state === CHUNK_SIZE && /^\s*[\da-f]{1,13}[ \t]*(;|$)/i.test(line)) {
      this.bytesLeft = Number.parseInt(line, 16);
      this.state = this.bytesLeft ? CHUNK : TRAILERS;
    } else this.garble('it sent a broken chunk');
  }

  private garble(problem: string): number {
    this.state = BROKEN;
    this.sink.garbled(problem);
    return Infinity;
  }
}
