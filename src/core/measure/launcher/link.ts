import { closeSync, read } from "node:fs";
import type { Duplex } from "node:stream";
import { writeAll } from "../../../base/command-line/console.js";

/** Our end of the launcher's socket. Its death is the end of what can be read, and never an exception. */
export interface Link {
  /** The next bytes, or null at the end. */
  read(): Promise<Buffer | null>;
  write(text: string): void;
  close(): void;
}

export function linkOverStream(socket: Duplex): Link {
  const chunks: AsyncIterator<Buffer, undefined> = socket[Symbol.asyncIterator]();
  socket.on("error", () => {});
  return {
    read: () =>
      chunks.next().then(
        ({ value }) => value ?? null,
        () => null,
      ),
    write: (text) => void socket.write(text),
    close: () => void socket.destroy(),
  };
}

/** The sidecar uses this link, as loading node:net would add a fifth to start-up. A read occupies a pool thread. */
export function linkOverDescriptor(fd: number): Link {
  return {
    read: () =>
      new Promise((resolve) => {
        const buffer = Buffer.alloc(256);
        read(fd, buffer, 0, buffer.length, null, (error, size) =>
          resolve(error || size === 0 ? null : buffer.subarray(0, size)),
        );
      }),
    write: (text) => {
      try {
        writeAll(fd, text);
      } catch {
        // The next read finds that it has gone.
      }
    },
    close: () => closeSync(fd),
  };
}
