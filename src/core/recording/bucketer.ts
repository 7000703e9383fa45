import type { Samples } from "../../base/addon/batch-types.js";
import type { Series } from "./series.js";

/** Unless it is fixed, a bucket's width is this share of the run's age. */
const WIDTH_PER_AGE = 1e-4;
const FIELDS = 6;

/** Gathers samples into buckets that keep the highest and the last value. */
export class Bucketer {
  readonly #intervalSeconds: number;
  readonly #fixedSeconds: number | undefined;
  /** Rows of the six fields of a `Series`. The last is the open bucket, unless `#closesAt` is negative. */
  #rows = new Float64Array(4 * FIELDS);
  #count = 0;
  #closesAt = -1;
  #hasCharged = false;
  #hasCpu = false;

  constructor(intervalSeconds: number, fixedSeconds?: number) {
    this.#intervalSeconds = intervalSeconds;
    this.#fixedSeconds = fixedSeconds;
  }

  get count(): number {
    return this.#count;
  }

  /** Whether each of these samples would be a bucket of its own, with none waiting before them. */
  passesThrough({ seconds }: Samples): boolean {
    return this.#count === 0 && this.#widthAt(seconds.at(-1) ?? 0) <= this.#intervalSeconds;
  }

  add({ seconds, neededBytes, chargedBytes, cpuSeconds }: Samples): void {
    this.#hasCharged = chargedBytes !== null;
    this.#hasCpu = cpuSeconds !== null;
    for (let index = 0; index < seconds.length; ) {
      if ((seconds[index] ?? 0) >= this.#closesAt) this.#open(seconds[index] ?? 0);
      const [rows, row, closesAt] = [this.#rows, (this.#count - 1) * FIELDS, this.#closesAt];
      let needed = rows[row + 1] ?? 0;
      let charged = rows[row + 3] ?? 0;
      do {
        needed = Math.max(needed, neededBytes[index] ?? 0);
        charged = Math.max(charged, chargedBytes?.[index] ?? 0);
      } while (++index < seconds.length && (seconds[index] ?? 0) < closesAt);

      const last = index - 1;
      rows[row] = seconds[last] ?? 0;
      rows[row + 1] = needed;
      rows[row + 2] = neededBytes[last] ?? 0;
      rows[row + 3] = charged;
      rows[row + 4] = chargedBytes?.[last] ?? 0;
      rows[row + 5] = cpuSeconds?.[last] ?? 0;
    }
  }

  #widthAt(time: number): number {
    return this.#fixedSeconds ?? time * WIDTH_PER_AGE;
  }

  #open(time: number): void {
    const fixed = this.#fixedSeconds;
    const width = this.#widthAt(time);
    // Ticks are not evenly spaced, so buckets of one tick would now and then merge two.
    if (width <= this.#intervalSeconds) this.#closesAt = time;
    else this.#closesAt = fixed === undefined ? time + width : (Math.floor(time / fixed) + 1) * fixed;

    if (++this.#count * FIELDS > this.#rows.length) {
      const larger = new Float64Array(2 * this.#rows.length);
      larger.set(this.#rows);
      this.#rows = larger;
    }
    const row = (this.#count - 1) * FIELDS;
    this.#rows[row + 1] = this.#rows[row + 3] = 0;
  }

  /** The open bucket is cut short and taken too, unless its width is fixed and more samples may come. */
  take(isLast: boolean): Series {
    const rows = this.#rows;
    const openRow = (this.#count - 1) * FIELDS;
    const keepsOpen = !isLast && this.#fixedSeconds !== undefined && this.#closesAt > (rows[openRow] ?? Infinity);
    const length = this.#count - (keepsOpen ? 1 : 0);
    const column = (field: number): Float64Array => {
      const values = new Float64Array(length);
      for (let row = 0; row < length; row++) values[row] = rows[row * FIELDS + field] ?? 0;
      return values;
    };
    const series = {
      seconds: column(0),
      peakNeededBytes: column(1),
      lastNeededBytes: column(2),
      peakChargedBytes: this.#hasCharged ? column(3) : null,
      lastChargedBytes: this.#hasCharged ? column(4) : null,
      cpuSeconds: this.#hasCpu ? column(5) : null,
    };
    this.#count -= length;
    if (keepsOpen) rows.copyWithin(0, openRow, openRow + FIELDS);
    else this.#closesAt = -1;
    return series;
  }
}
