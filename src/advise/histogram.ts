/** Gives the same number for values that are within about 1% of each other. */
export function bucketOf(value: number): number {
  return Math.round(100 * Math.log(Math.max(value, 1e-3)));
}

export interface Bucket {
  highest: number;
  count: number;
  weight: number;
}

export interface Range {
  /** This is right to 1%. Of an even number of values, it is the higher of the middle two. */
  median: number;
  highest: number;
}

/** Any number of values, in memory that does not grow with their number. */
export class Histogram {
  readonly #buckets = new Map<number, Bucket>();
  count = 0;

  add(value: number | null, weight = 0): void {
    if (value === null) return;
    const key = bucketOf(value);
    const bucket = this.#buckets.get(key) ?? { highest: value, count: 0, weight: 0 };
    bucket.highest = Math.max(bucket.highest, value);
    bucket.count++;
    bucket.weight += weight;
    this.#buckets.set(key, bucket);
    this.count++;
  }

  ascending(): Bucket[] {
    return [...this.#buckets.values()].toSorted((a, b) => a.highest - b.highest);
  }

  range(): Range | null {
    const buckets = this.ascending();
    let seen = 0;
    const middle = buckets.find(({ count }) => (seen += count) > this.count / 2);
    return middle ? { median: middle.highest, highest: buckets.at(-1)?.highest ?? middle.highest } : null;
  }
}
