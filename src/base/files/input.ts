// Reading the files and streams that users name.
import { close, open, read } from "node:fs";
import { promisify } from "node:util";
import { JobgaugeError, reasonOf } from "../errors.js";
import { printable } from "../printable.js";
import { formatBytes } from "../units.js";

const CHUNK_BYTES = 64 * 1024;

/** The bytes of a path or an open descriptor, up to its present end. Each chunk is good until the next. */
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
    throw new JobgaugeError("INPUT_UNREADABLE", `cannot read ${printable(name)}: ${reasonOf(cause)}`, { cause });
  } finally {
    if (opened !== undefined) close(opened);
  }
}

/** Throws INPUT_UNREADABLE, or INPUT_INVALID as soon as there is more than `mostBytes`. */
export async function readWhole(file: string | number, name: string, mostBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(file, name)) {
    bytes += chunk.length;
    if (bytes > mostBytes)
      throw new JobgaugeError("INPUT_INVALID", `${printable(name)} is over ${formatBytes(mostBytes)}`);
    chunks.push(Buffer.from(chunk));
  }
  return Buffer.concat(chunks);
}

/** For text that begins with these bytes. Some editors and shells save UTF-16. The decoder drops a byte order mark. */
export function encodingOf(head: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[head.toString("hex", 0, 2)] ?? "utf-8";
}
