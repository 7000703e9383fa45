import { expect, test } from "vitest";
import { countCatches } from "../../../src/core/rate-bench/catches.js";

test("a spike is caught if a sample during it is within 3% of its size above the resting level", () => {
  const spikes = [1, 1, 5, 5].map((holdMs, index) => ({
    sizeBytes: 100,
    holdMs,
    restMs: 0,
    hugePages: false,
    beganSeconds: 10 * index + 5,
    endedSeconds: 10 * index + 7,
  }));
  // Whole, too low, with no sample at all, and whole.
  const trace = { seconds: [1, 6, 11, 16, 21, 28, 31, 36], neededBytes: [50, 148, 50, 146, 50, 150, 50, 150] };
  expect(countCatches(spikes, trace)).toEqual([
    { holdSeconds: 0.001, spikes: 2, caught: 1 },
    { holdSeconds: 0.005, spikes: 2, caught: 1 },
  ]);
});
