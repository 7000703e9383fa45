// Reads the lines of a file that is still being written, each byte once.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { errnoName } from "../../base/errors.js";
import { KiB } from "../../base/units.js";

const NEWLINE = 0x0a;

export class LineFollower {
  readonly #path: string;
  readonly #longestBytes: number;
  #inode = -1;
  #offset = 0;
  /** The line that has not ended yet, or null if it is too long to keep. */
  #begun: Buffer | null = Buffer.alloc(0);
  #wholeBytes = 0;

  constructor(path: string, longestBytes: number) {
    this.#path = path;
    this.#longestBytes = longestBytes;
  }

  /** The offset at which the last whole line ended. */
  get wholeBytes(): number {
    return this.#wholeBytes;
  }

  /**
   * Visits the lines that have been completed since the last call. One that is too long comes as an empty line.
   * A file that is missing has no lines, and one that was replaced or cut is read from its start.
   */
  read(visit: (line: string) => void): void {
    let fd: number;
    try {
      // The file is opened each time, because only that makes NFS look for changes.
      fd = openSync(this.#path, "r");
    } catch (error) {
      if (errnoName(error) === "ENOENT") return;
      throw error;
    }
    try {
      const { ino, size } = fstatSync(fd);
      if (ino !== this.#inode || size < this.#offset) this.#restart(ino);
      while (this.#offset < size) {
        const buffer = Buffer.allocUnsafe(Math.min(size - this.#offset, 256 * KiB));
        const count = readSync(fd, buffer, 0, buffer.length, this.#offset);
        if (count === 0) break;
        this.#split(buffer.subarray(0, count), visit);
      }
    } finally {
      closeSync(fd);
    }
  }

  #restart(inode: number): void {
    this.#inode = inode;
    this.#offset = this.#wholeBytes = 0;
    this.#begun = Buffer.alloc(0);
  }

  #split(chunk: Buffer, visit: (line: string) => void): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = this.#joined(chunk.subarray(start, end))?.toString() ?? "";
      this.#begun = chunk.subarray(0, 0);
      start = end + 1;
      this.#wholeBytes = this.#offset + start;
      visit(line);
    }
    this.#begun = this.#joined(chunk.subarray(start));
    this.#offset += chunk.length;
  }

  #joined(more: Buffer): Buffer | null {
    if (this.#begun === null || this.#begun.length + more.length > this.#longestBytes) return null;
    return this.#begun.length === 0 ? more : Buffer.concat([this.#begun, more]);
  }
}
