import { formatTooNew, JobgaugeError } from "../../base/errors.js";
import {
  CHECKSUM_BYTES,
  crc32,
  FILE_HEADER_BYTES,
  FORMAT,
  FRAME_HEADER_BYTES,
  type Frame,
  fileHeader,
  headerCheck,
  MAGIC,
  SYNC,
} from "./frame.js";

/** A file with a damaged header is still a recording if a sound frame begins within this many bytes. */
const SEARCH_BYTES = 64 * 1024;

/** A frame's payload is good until the scanner goes on. */
export interface FoundFrame extends Frame {
  start: number;
  end: number;
}

export function requireKnownFormat(name: string, format: number): void {
  if (format > FORMAT) throw formatTooNew(`${name} is a recording of format ${format}`, FORMAT);
}

/** Finds the sound frames in a file's bytes, as they arrive. What lies between them is damage. */
export class Scanner {
  readonly #name: string;
  #store = Buffer.alloc(0);
  #unread = this.#store;
  #position = 0;
  #hasHeader = false;
  #isRecording = false;

  constructor(name: string) {
    this.#name = name;
  }

  /** How many bytes it has been given. */
  get size(): number {
    return this.#position + this.#unread.length;
  }

  /** Where the first frame should begin. */
  get headerBytes(): number {
    return this.#hasHeader ? FILE_HEADER_BYTES : 0;
  }

  /** `chunk` is null at the end. Throws if this is no recording, or one of a newer format. */
  *scan(chunk: Uint8Array | null): Generator<FoundFrame> {
    if (chunk) this.#append(chunk);
    if (this.#position === 0) {
      if (chunk && this.#unread.length < FILE_HEADER_BYTES) return;
      this.#readHeader();
    }
    for (let frame = this.#next(!chunk); frame; frame = this.#next(!chunk)) {
      this.#isRecording = true;
      yield frame;
    }
    if (!this.#isRecording && (!chunk || this.#position > SEARCH_BYTES)) {
      const found = this.size === 0 ? "is empty" : "is not a jobgauge recording";
      throw new JobgaugeError("INPUT_INVALID", `${this.#name} ${found}; expected a file that --record made`);
    }
  }

  #append(chunk: Uint8Array): void {
    const length = this.#unread.length + chunk.length;
    if (length > this.#store.length) this.#store = Buffer.allocUnsafe(2 * length);
    const isInPlace = this.#unread.buffer === this.#store.buffer && this.#unread.byteOffset === this.#store.byteOffset;
    if (!isInPlace) this.#unread.copy(this.#store);
    this.#store.set(chunk, this.#unread.length);
    this.#unread = this.#store.subarray(0, length);
  }

  #skip(bytes: number): void {
    this.#unread = this.#unread.subarray(bytes);
    this.#position += bytes;
  }

  #readHeader(): void {
    const header = this.#unread.subarray(0, FILE_HEADER_BYTES);
    if (header.length < FILE_HEADER_BYTES) return;
    const format = header.readUInt16LE(MAGIC.length);
    if (!header.equals(fileHeader(format))) return;
    requireKnownFormat(this.#name, format);
    this.#hasHeader = this.#isRecording = true;
    this.#skip(FILE_HEADER_BYTES);
  }

  #next(atEnd: boolean): FoundFrame | null {
    for (; ; this.#skip(1)) {
      const sync = this.#unread.indexOf(SYNC);
      // The last byte may be the first of the next frame.
      this.#skip(sync < 0 ? Math.max(this.#unread.length - 1, 0) : sync);
      const bytes = this.#unread;
      if (bytes.length < FRAME_HEADER_BYTES) return null;
      if (bytes.readUInt16LE(6) !== headerCheck(bytes)) continue;

      const end = FRAME_HEADER_BYTES + bytes.readUIntLE(3, 3);
      if (bytes.length < end + CHECKSUM_BYTES) {
        if (atEnd) continue;
        return null;
      }
      if (bytes.readUInt32LE(end) !== crc32(bytes.subarray(0, end))) continue;
      const start = this.#position;
      this.#skip(end + CHECKSUM_BYTES);
      return { kind: bytes.readUInt8(2), payload: bytes.subarray(FRAME_HEADER_BYTES, end), start, end: this.#position };
    }
  }
}
