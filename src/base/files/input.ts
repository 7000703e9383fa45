// Reading the files and streams that users name. A `file` is a path or an open descriptor, and `name` is for messages.
import { close, closeSync, fstatSync, open, openSync, read, readSync } from "node:fs";
import { promisify } from "node:util";
import { JobgaugeError, reasonOf } from "../errors.js";
import { printable } from "../printable.js";
import { formatBytes } from "../units.js";

const CHUNK_BYTES = 64 * 1024;

function unreadable(name: string, cause: unknown): JobgaugeError {
  return new JobgaugeError("INPUT_UNREADABLE", `cannot read ${printable(name)}: ${reasonOf(cause)}`, { cause });
}

/** Gives a descriptor that the caller must close. Throws INPUT_UNREADABLE. */
export function openInput(path: string): number {
  try {
    return openSync(path, "r");
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

/** Yields the bytes of a file, up to its present end. Each chunk is overwritten by the next. Throws INPUT_UNREADABLE. */
export async function* chunksOf(file: string | number, name = String(file)): AsyncGenerator<Buffer, void> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let opened: number | undefined;
  try {
    const fd = typeof file === "number" ? file : (opened = await promisify(open)(file, "r"));
    for (;;) {
      const { bytesRead } = await promisify(read)(fd, buffer, 0, CHUNK_BYTES, null);
      if (bytesRead === 0) return;
      yield buffer.subarray(0, bytesRead);
    }
  } catch (cause) {
    throw unreadable(name, cause);
  } finally {
    if (opened !== undefined) close(opened);
  }
}

/** Text is UTF-8, or UTF-16 if its byte order mark says so. The mark is dropped, and bad bytes become U+FFFD. */
export function decodeText(bytes: Buffer): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/**
 * Reads the whole of a text file. `head` is what the caller has read from the descriptor already.
 * Throws INPUT_UNREADABLE, or INPUT_INVALID if the file has more than `mostBytes`.
 */
export function readText(file: string | number, mostBytes: number, name = String(file), head?: Buffer): string {
  const fd = typeof file === "number" ? file : openInput(file);
  const chunks = head ? [head] : [];
  try {
    // The size of a pipe or a device is 0 here, so its bytes are counted as they come.
    const { size } = fstatSync(fd);
    // A small buffer comes from Node's pool, which matters to a reader of very many small files.
    const buffer = Buffer.allocUnsafe(Math.min(size || CHUNK_BYTES, CHUNK_BYTES));
    for (let bytes = head?.length ?? 0; Math.max(size, bytes) <= mostBytes; ) {
      const count = readSync(fd, buffer);
      if (count === 0) return decodeText(Buffer.concat(chunks));
      chunks.push(Buffer.from(buffer.subarray(0, count)));
      bytes += count;
    }
  } catch (cause) {
    throw unreadable(name, cause);
  } finally {
    if (fd !== file) closeSync(fd);
  }
  throw new JobgaugeError("INPUT_INVALID", `${printable(name)} is over ${formatBytes(mostBytes)}`);
}

/** Yields each line without its ending, which may be LF, CRLF, CR, or the CR CR LF of a file converted twice. */
export function* linesOf(text: string): Generator<string, void> {
  for (const [, line = ""] of text.matchAll(/(?!$)([^\r\n]*)(?:\r{0,2}\n|\r|$)/g)) yield line;
}
