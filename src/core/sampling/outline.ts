import type { Curve } from "./growth.js";

const BUCKETS = 1024;
const SLICES = 48;

/** The shape of needed memory over a run of any length, in fixed memory. It keeps maxima, so no spike is lost. */
export class Outline {
  // -1 is a bucket without a sample.
  readonly #peaks = new Float64Array(BUCKETS).fill(-1);
  #bucketSeconds = 1e-5;
  #used = 0;

  add(seconds: Float64Array, neededBytes: Float64Array): void {
    while ((seconds.at(-1) ?? 0) >= BUCKETS * this.#bucketSeconds) this.#widen();
    const peaks = this.#peaks;
    for (let index = 0; index < seconds.length; index++) {
      const bucket = Math.floor((seconds[index] ?? 0) / this.#bucketSeconds);
      peaks[bucket] = Math.max(peaks[bucket] ?? 0, neededBytes[index] ?? 0);
      this.#used = bucket + 1;
    }
  }

  #widen(): void {
    const peaks = this.#peaks;
    this.#used = Math.ceil(this.#used / 2);
    for (let bucket = 0; bucket < this.#used; bucket++) {
      peaks[bucket] = Math.max(peaks[2 * bucket] ?? -1, peaks[2 * bucket + 1] ?? -1);
    }
    peaks.fill(-1, this.#used);
    this.#bucketSeconds *= 2;
  }

  /** The buckets that have a sample, each at its end. */
  curve(): Curve {
    const peaks = this.#peaks.subarray(0, this.#used);
    const ends = peaks.map((_, bucket) => (bucket + 1) * this.#bucketSeconds);
    const isFilled = (_: number, bucket: number): boolean => (peaks[bucket] ?? -1) >= 0;
    return { seconds: ends.filter(isFilled), neededBytes: peaks.filter(isFilled) };
  }

  /** The peak in each of some equal slices. One without a sample repeats the slice before it. */
  slices(): number[] {
    const used = this.#used;
    let previous = 0;
    return Array.from({ length: SLICES }, (_, slice) => {
      const first = Math.floor((slice * used) / SLICES);
      const peak = Math.max(
        ...this.#peaks.subarray(first, Math.max(first + 1, Math.floor(((slice + 1) * used) / SLICES))),
      );
      previous = peak >= 0 ? peak : previous;
      return previous;
    });
  }
}
