import { keepHeapSmall } from "../../base/command-line/heap.js";
import { MiB } from "../../base/units.js";
import type { Follower, Update } from "../sampling/follower.js";

/** Fewer marks than this make too little garbage to matter. */
const MANY_MARKS = 100;
const MOST_GARBAGE_BYTES = 3 * MiB;

function heapBytes(): number {
  const { used_heap_size: used, external_memory: external } = process.getBuiltinModule("node:v8").getHeapStatistics();
  return used + external;
}

/** Left to itself, V8 lets the garbage of thousands of marks take tens of mebibytes out of the job's memory. */
export class HeapKeeper implements Follower {
  readonly isPatient = true;
  #marks = 0;
  #collect: (() => void) | undefined;
  #liveBytes = 0;

  get endingBytes(): number {
    return this.#marks < MANY_MARKS ? 0 : 2 * MOST_GARBAGE_BYTES;
  }

  begin(): void {}

  add({ segments }: Update): void {
    this.#marks += segments.length;
    this.#tidy();
  }

  /** Passes on `items`, and collects the garbage of their use as it goes. */
  *tidying<T>(items: Iterable<T>): Generator<T> {
    let count = 0;
    for (const item of items) {
      if (count++ % MANY_MARKS === 0) this.#tidy();
      yield item;
    }
  }

  #tidy(): void {
    if (this.#marks < MANY_MARKS || heapBytes() < this.#liveBytes + MOST_GARBAGE_BYTES) return;
    if (!this.#collect) {
      keepHeapSmall();
      // The optimizing compiler's threads would hold on to 6 MiB.
      process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc --no-opt");
      this.#collect = process.getBuiltinModule("node:vm").runInNewContext("gc");
    }
    this.#collect?.();
    this.#liveBytes = heapBytes();
  }
}
