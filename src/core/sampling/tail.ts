import type { Samples } from "../../base/addon/batch-types.js";

export const TAIL_SECONDS = 5;

const COLUMNS = ["seconds", "neededBytes", "chargedBytes", "cpuSeconds"] as const;

/** The index of the first of `seconds`, which rise, that is after `time`. */
export function firstAfter(seconds: Float64Array, time: number): number {
  let [low, high] = [0, seconds.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((seconds[middle] ?? 0) > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A view, and not a copy. */
export function sliceSamples(samples: Samples, start: number, end?: number): Samples {
  return {
    seconds: samples.seconds.subarray(start, end),
    neededBytes: samples.neededBytes.subarray(start, end),
    chargedBytes: samples.chargedBytes?.subarray(start, end) ?? null,
    cpuSeconds: samples.cpuSeconds?.subarray(start, end) ?? null,
  };
}

/**
 * The last seconds at full rate. It copies them: batches that were kept this long would outlive the
 * young generation, and pile up until a full collection.
 */
export class Tail {
  #store: Samples = {
    seconds: new Float64Array(),
    neededBytes: new Float64Array(),
    chargedBytes: null,
    cpuSeconds: null,
  };
  #length = 0;

  /** Adds samples, and keeps the five seconds before the first of them too, however many they are. */
  add(samples: Samples): void {
    const count = samples.seconds.length;
    if (count === 0) return;
    if (this.#length + count > this.#store.seconds.length) this.#makeRoom(samples);
    for (const column of COLUMNS) this.#store[column]?.set(samples[column] ?? [], this.#length);
    this.#length += count;
  }

  /** Gives the samples from five seconds before `time` to the latest. They are good until the next `add`. */
  around(time: number): Samples {
    const held = sliceSamples(this.#store, 0, this.#length);
    return sliceSamples(held, firstAfter(held.seconds, time - TAIL_SECONDS));
  }

  #makeRoom(arriving: Samples): void {
    const kept = this.around(arriving.seconds[0] ?? 0);
    const needed = kept.seconds.length + arriving.seconds.length;
    const capacity = this.#store.seconds.length;
    const fits = needed * 1.25 <= capacity && needed * 4 >= capacity;
    const store = { ...this.#store };
    for (const column of COLUMNS) {
      if (arriving[column] === null) continue;
      const values = (fits && store[column]) || new Float64Array(fits ? capacity : 2 * needed);
      values.set(kept[column] ?? []);
      store[column] = values;
    }
    this.#store = store;
    this.#length = kept.seconds.length;
  }
}
