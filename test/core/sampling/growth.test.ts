import { expect, test } from "vitest";
import { climbIn } from "../../../src/core/sampling/growth.js";
import { MiB } from "../../harness/figures.js";

test.for([
  ["a steady climb", [0, 100, 200, 300], { bytesPerSecond: 100 * MiB, overSeconds: 3 }],
  [
    "a climb after a rest, and a stall at the top",
    [50, 50, 50, 250, 450, 450, 450],
    { bytesPerSecond: 200 * MiB, overSeconds: 2 },
  ],
  ["the second of two climbs", [0, 300, 0, 100, 200, 300], { bytesPerSecond: 100 * MiB, overSeconds: 3 }],
  ["a level", [500, 505, 510], null],
  ["a fall", [500, 300, 100], null],
  ["nothing", [], null],
] as const)("growth is found in %s", ([, mebibytes, expected]) => {
  const neededBytes = Float64Array.from(mebibytes, (size) => size * MiB);
  expect(climbIn({ seconds: neededBytes.map((_, second) => second), neededBytes })).toEqual(expected);
});
