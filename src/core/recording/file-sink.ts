import { close, write } from "node:fs";
import { deferred } from "../../base/deferred.js";
import { errnoName, reasonOf } from "../../base/errors.js";
import { formatBytes, formatSeconds, MiB } from "../../base/units.js";

/** This holds half an hour of every sample at 1 kHz, so a file server that comes back has lost nothing. */
const MOST_WAITING_BYTES = 16 * MiB;
const RETRY_MS = 20;

/** "stuck" leaves a thread waiting in a write, and `process.exit` would wait for that. */
export type SinkOutcome = "written" | "failed" | "stuck";

/** Appends to a descriptor off the event loop. At the first failure it says why, and drops all that follows. */
export class FileSink {
  readonly #fd: number;
  readonly #onFailure: (reason: string) => void;
  #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #busy = false;
  #failed = false;
  #onProgress: (() => void) | undefined;

  constructor(fd: number, onFailure: (reason: string) => void) {
    this.#fd = fd;
    this.#onFailure = onFailure;
  }

  /**
   * Queues `bytes`. The `markBytes` that encode marks do not count towards the backlog: marks can come faster than a
   * disk writes, and there are at most 100,000 of them.
   */
  write(bytes: Buffer, markBytes = 0): void {
    if (this.#failed) return;
    if (this.#waitingBytes > MOST_WAITING_BYTES) {
      this.#fail(`the disk has stalled, with ${formatBytes(this.#waitingBytes)} waiting`);
      return;
    }
    this.#waiting.push(bytes);
    this.#waitingBytes += bytes.length - markBytes;
    if (!this.#busy) this.#writeWaiting();
  }

  /** Waits for what is left to be written, for as long as some of it is written every `patienceMs`. */
  async finish(patienceMs: number, closesFd: boolean): Promise<SinkOutcome> {
    const outcome = deferred<SinkOutcome>();
    const timer = setTimeout(() => {
      this.#fail(`the disk has taken nothing for ${formatSeconds(patienceMs / 1000)}`);
      outcome.resolve("stuck");
    }, patienceMs);
    const settle = (error: Error | null): void => {
      if (error) this.#fail(reasonOf(error));
      outcome.resolve(this.#failed ? "failed" : "written");
    };
    this.#onProgress = () => {
      timer.refresh();
      if (this.#busy) return;
      // A network file system may report a full disk only at the close.
      if (closesFd) close(this.#fd, settle);
      else settle(null);
    };
    this.#onProgress();
    return outcome.promise.finally(() => clearTimeout(timer));
  }

  #writeWaiting(): void {
    const waiting = this.#waiting.splice(0);
    this.#waitingBytes = 0;
    this.#busy = waiting.length > 0;
    if (this.#busy) this.#writeOut(Buffer.concat(waiting));
  }

  #writeOut(bytes: Buffer): void {
    write(this.#fd, bytes, 0, Math.min(bytes.length, MiB), null, (error, written) => {
      if (errnoName(error) === "EAGAIN" && !this.#failed) {
        setTimeout(() => this.#writeOut(bytes), RETRY_MS);
        return;
      }
      if (error) this.#fail(reasonOf(error));
      if (!this.#failed && written < bytes.length) this.#writeOut(bytes.subarray(written));
      else this.#writeWaiting();
      this.#onProgress?.();
    });
  }

  #fail(reason: string): void {
    if (this.#failed) return;
    this.#failed = true;
    this.#waiting = [];
    this.#onFailure(reason);
  }
}
