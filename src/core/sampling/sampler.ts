import { addon } from "../../base/addon/load.js";
import type { CpuBudget, NativeSampler } from "../../base/addon/types.js";

const BATCH_PERIOD_MS = 250;
/** While only a summary is being made, it is enough that a peak is safe within a second. */
const IDLE_BATCH_PERIOD_MS = 800;
/** Each batch of one of many jobs costs about 0.3 ms, so these bound that to 1% of a core. */
const PEAKS_PER_PERIOD = 6;
const ROUTINE_PER_PERIOD = 2;
/** Asking a watch whether its batch is due costs 2 µs, so with more than this the question skips some periods. */
const WATCHES_PER_PERIOD = 256;

/** One native thread, and the timer that has its watches take their batches. It does not keep the process alive. */
export class Sampler {
  static #shared: Sampler | undefined;

  readonly native: NativeSampler;
  readonly #watches = new Map<number, { takeBatch(): void }>();
  #timer: NodeJS.Timeout;
  #isHurried = false;

  constructor(budget?: CpuBudget) {
    this.native = new (addon().Sampler)(() => this.#take(0, 0), budget);
    this.#timer = this.#takeEvery(IDLE_BATCH_PERIOD_MS);
  }

  /** The one that exists while any ordinary watch of this JavaScript thread does. */
  static shared(): Sampler {
    Sampler.#shared ??= new Sampler();
    return Sampler.#shared;
  }

  add(id: number, watch: { takeBatch(): void }): void {
    this.#watches.set(id, watch);
  }

  /** Has batches taken a few times a second from now on, because someone is waiting for them. */
  hurry(): void {
    if (this.#isHurried) return;
    this.#isHurried = true;
    clearInterval(this.#timer);
    this.#timer = this.#takeEvery(BATCH_PERIOD_MS);
  }

  /** Lets go of a watch that has ended or, with no id, of one that failed to start. */
  release(id?: number): void {
    if (id !== undefined && this.#watches.delete(id)) this.native.remove(id);
    if (this !== Sampler.#shared || this.#watches.size > 0) return;
    Sampler.#shared = undefined;
    this.close();
  }

  /** Takes the batches that have a new peak, without waiting for the timer. */
  takePeaks(): void {
    this.#take(PEAKS_PER_PERIOD, 0);
  }

  /** Stops the thread. The sampler's watches must not be used again. */
  close(): void {
    clearInterval(this.#timer);
    this.#watches.clear();
    this.native.close();
  }

  #takeEvery(periodMs: number): NodeJS.Timeout {
    let periods = 0;
    const takeIfAffordable = (): void => {
      if (++periods * WATCHES_PER_PERIOD < this.#watches.size) return;
      this.#take(PEAKS_PER_PERIOD * periods, Math.max(ROUTINE_PER_PERIOD, periods));
      periods = 0;
    };
    return setInterval(takeIfAffordable, periodMs).unref();
  }

  #take(mostPeaks: number, mostRoutine: number): void {
    for (const id of this.native.due(mostPeaks, mostRoutine)) this.#watches.get(id)?.takeBatch();
  }
}
