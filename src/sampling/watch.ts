import { addon } from "../native/addon.js";
import type { Batch, MarkKind, NativeSampler, NativeTarget, WatchStatus } from "../native/types.js";
import { errnoName, JobgaugeError, messageOf } from "../support/errors.js";

export const DEFAULT_INTERVAL_MS = 1;
export const MIN_INTERVAL_MS = 0.1;
export const MAX_INTERVAL_MS = 3_600_000;

const BATCH_PERIOD_MS = 250;

/** One native thread and one timer, which exist while any watch of this JavaScript thread does. */
class SharedSampler {
  static #current: SharedSampler | undefined;

  readonly watches = new Set<Watch>();
  readonly native: NativeSampler = new (addon().Sampler)(() => this.#takeBatches());
  readonly #timer = setInterval(() => this.#takeBatches(), BATCH_PERIOD_MS).unref();

  static acquire(): SharedSampler {
    SharedSampler.#current ??= new SharedSampler();
    return SharedSampler.#current;
  }

  #takeBatches(): void {
    for (const watch of this.watches) watch.takeBatch();
  }

  closeIfUnused(): void {
    if (this.watches.size > 0) return;
    SharedSampler.#current = undefined;
    clearInterval(this.#timer);
    this.native.close();
  }
}

/** One target being sampled. It does not keep the process alive. */
export class Watch {
  readonly #sampler: SharedSampler;
  readonly #id: number;
  readonly #onBatch: (batch: Batch) => void;
  #finalStatus: WatchStatus | undefined;

  /** Takes the first reading. `onBatch` is called a few times a second, at once on an event, and last with `ended`. */
  constructor(target: NativeTarget, intervalMs: number, onBatch: (batch: Batch) => void) {
    this.#sampler = SharedSampler.acquire();
    this.#onBatch = onBatch;
    try {
      this.#id = this.#sampler.native.start(target, intervalMs / 1000);
    } catch (cause) {
      this.#sampler.closeIfUnused();
      const gone = errnoName(cause) === "ESRCH" || errnoName(cause) === "ENOENT";
      throw new JobgaugeError(gone ? "TARGET_NOT_FOUND" : "TARGET_UNREADABLE", messageOf(cause), { cause });
    }
    this.#sampler.watches.add(this);
  }

  /** Takes marks from a socket, which is removed when the watch ends. */
  listen(path: string, launcherPid = 0): void {
    try {
      this.#sampler.native.listen(this.#id, path, launcherPid);
    } catch (cause) {
      throw new JobgaugeError("SOCKET_UNAVAILABLE", messageOf(cause), { cause });
    }
  }

  /** Reads the target now. Returns whether the mark was taken. */
  mark(kind: MarkKind, name: string): boolean {
    return !this.#finalStatus && this.#sampler.native.mark(this.#id, kind, name);
  }

  status(): WatchStatus {
    return this.#finalStatus ?? this.#sampler.native.status(this.#id);
  }

  takeBatch(): void {
    if (this.#finalStatus) return;
    const batch = this.#sampler.native.take(this.#id);
    if (batch.ended) {
      this.#finalStatus = this.status();
      this.#sampler.native.remove(this.#id);
      this.#sampler.watches.delete(this);
      this.#sampler.closeIfUnused();
    }
    this.#onBatch(batch);
  }

  /** Takes the last reading and hands over the last batch, unless the watch has ended already. */
  finish(): void {
    if (!this.#finalStatus) this.#sampler.native.finish(this.#id);
    this.takeBatch();
  }
}
