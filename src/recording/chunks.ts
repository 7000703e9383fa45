import { close, open, read } from "node:fs";
import { promisify } from "node:util";
import { JobgaugeError, reasonOf } from "../support/errors.js";
import { printable } from "../support/printable.js";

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
