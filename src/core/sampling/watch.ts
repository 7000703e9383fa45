import type { Gauges, MarkKind, SampleBatch, WatchStatus } from "../../base/addon/batch-types.js";
import type { NativeTarget } from "../../base/addon/target-types.js";
import { errnoName, JobgaugeError, messageOf } from "../../base/errors.js";
import { probesFor } from "../figures/probes.js";
import { Sampler } from "./sampler.js";

export const DEFAULT_INTERVAL_MS = 1;
export const MIN_INTERVAL_MS = 0.1;
export const MAX_INTERVAL_MS = 3_600_000;

/** One target being sampled. It does not keep the process alive. */
export class Watch {
  readonly #sampler: Sampler;
  readonly #id: number;
  readonly #isAdaptive: boolean;
  readonly #onBatch: (batch: SampleBatch) => void;
  #final: { status: WatchStatus; gauges: Gauges | undefined } | undefined;

  /**
   * Takes the first reading. `onBatch` is called a few times a second unless the target is patient, at once on an event,
   * and last with `ended`.
   */
  constructor(
    target: NativeTarget,
    intervalMs: number,
    onBatch: (batch: SampleBatch) => void,
    sampler = Sampler.shared(),
  ) {
    this.#sampler = sampler;
    this.#isAdaptive = target.lifetime !== undefined;
    this.#onBatch = onBatch;
    try {
      this.#id = this.#sampler.native.start(target, intervalMs / 1000, probesFor(target));
    } catch (cause) {
      this.#sampler.release();
      const gone = errnoName(cause) === "ESRCH" || errnoName(cause) === "ENOENT";
      throw new JobgaugeError(gone ? "TARGET_NOT_FOUND" : "TARGET_UNREADABLE", messageOf(cause), { cause });
    }
    this.#sampler.add(this.#id, this);
    if (!target.isPatient) this.#sampler.hurry();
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
    return !this.#final && this.#sampler.native.mark(this.#id, kind, name);
  }

  status(): WatchStatus {
    return this.#final?.status ?? this.#sampler.native.status(this.#id);
  }

  /** This and `reweigh` are only for a target with a `lifetime`. */
  gauges(readNow = false): Gauges {
    return this.#final?.gauges ?? this.#sampler.native.gauges(this.#id, readNow);
  }

  /** Changes its weight in the sharing of energy. */
  reweigh(weight: number): void {
    if (!this.#final) this.#sampler.native.reweigh(this.#id, weight);
  }

  giveGpus(ids: string[]): void {
    if (!this.#final) this.#sampler.native.giveGpus(this.#id, ids);
  }

  takeBatch(): void {
    if (this.#final) return;
    const batch = this.#sampler.native.take(this.#id);
    if (batch.ended) {
      this.#final = { status: this.status(), gauges: this.#isAdaptive ? this.gauges() : undefined };
      this.#sampler.release(this.#id);
    }
    this.#onBatch(batch);
  }

  /** Takes the last reading and hands over the last batch, unless the watch has ended already. */
  finish(): void {
    if (!this.#final) this.#sampler.native.finish(this.#id);
    this.takeBatch();
  }
}
