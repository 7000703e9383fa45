// The reader's side of the indexes. A cluster has hundreds of thousands of rows, so as few as possible are decoded, and
// few are held at a time.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { INDEX, USERS } from "./layout.js";
import { readablePath } from "./stored-files.js";

export interface IndexFile {
  host: string;
  path: string;
  /** The month or the day in which its jobs ended. */
  period: string;
}

/** Lists the host's own index files or, for a reader who may not see every job, those of that reader. */
export function indexFilesOf(hostDir: string, host: string, onlyOfUid: number | null): IndexFile[] {
  const dir = onlyOfUid === null ? join(hostDir, INDEX) : join(hostDir, USERS, String(onlyOfUid));
  return readdirSync(dir).flatMap((name) => {
    const [, period] = /^([\d-]+)\.jsonl$/.exec(name) ?? [];
    return period === undefined ? [] : [{ host, path: join(dir, name), period }];
  });
}

export function readIndex({ path }: IndexFile): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return readFileSync(readablePath(path), "latin1");
  }
}

/** Calls `take` with each line that has a match of `sieve`, which is global and matches within one line. */
export function forEachLine(text: string, sieve: RegExp, take: (line: string) => void): void {
  for (sieve.lastIndex = 0; sieve.test(text); ) {
    const start = text.lastIndexOf("\n", sieve.lastIndex - 1) + 1;
    const end = text.indexOf("\n", sieve.lastIndex);
    take(text.slice(start, end < 0 ? text.length : end));
    if (end < 0) return;
    sieve.lastIndex = end;
  }
}

const BUCKET_BITS = 22;
const QUOTE = 0x22;
const ZERO = 0x30;

/**
 * Gathers the records that have one id, from whichever hosts, and lets go of them once the last has come. For that it
 * must first be told of each that is to come. Without that, it holds them all until `finish`.
 */
export class Gatherer<Item> {
  readonly #onWhole: (items: Item[]) => void;
  readonly #held = new Map<number, Item[]>();
  /** How many items are still to come, by the hash of their id. Ids that share a hash are simply gathered together. */
  readonly #awaited = new Int32Array(2 ** BUCKET_BITS);

  constructor(onWhole: (items: Item[]) => void) {
    this.#onWhole = onWhole;
  }

  /**
   * Hashes an id, or with a `start` of 2, the id with which a row begins. Its number is added as it is, so that jobs in
   * sequence never share a bucket.
   */
  static bucketOf(text: string, start = 0): number {
    let [number, hash] = [0, 0];
    for (let index = start; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) break;
      if (hash === 0 && code >= ZERO && code <= ZERO + 9) number = (Math.imul(number, 10) + code - ZERO) | 0;
      else hash = Math.imul(hash ^ code, 0x01000193);
    }
    return (number + hash) & (2 ** BUCKET_BITS - 1);
  }

  expect(bucket: number): void {
    this.#awaited[bucket] = (this.#awaited[bucket] ?? 0) + 1;
  }

  /** `item` is null for one that was expected, and has turned out not to be wanted. */
  add(bucket: number, item: Item | null): void {
    const items = this.#held.get(bucket) ?? [];
    if (item !== null) items.push(item);
    const awaited = this.#awaited[bucket] ?? 0;
    if (awaited > 0) this.#awaited[bucket] = awaited - 1;
    if (items.length === 0) return;
    if (awaited !== 1) this.#held.set(bucket, items);
    else {
      this.#held.delete(bucket);
      this.#onWhole(items);
    }
  }

  finish(): void {
    for (const items of this.#held.values()) this.#onWhole(items);
    this.#held.clear();
  }
}
