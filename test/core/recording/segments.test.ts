import { expect, test } from "vitest";
import { decodeSegments, encodeSegments } from "../../../src/core/recording/segments.js";
import { segmentsOf } from "../../harness/summaries.js";

const ENERGY = [{ kind: "rapl", joules: 12.5, nodeJoules: 25, missedSeconds: 0 }];
const CHANNELS = { majorFaults: 3, "io.readBytes": 4096, "io.writeBytes": 0, "later.seconds": 0.25 };

function segmentWithEverything() {
  return segmentsOf([{ mebibytes: 1, mark: "end work", channels: CHANNELS }]).map((segment) => ({
    ...segment,
    totals: { ...segment.totals, energy: ENERGY },
  }));
}

test("a segment comes back as it was, with the channels that this version does not know", () => {
  const run = { firstIndex: 5, segments: segmentWithEverything() };
  expect(decodeSegments(encodeSegments(run))).toEqual(run);
});

test("a kind of mark that a later version adds is passed over, and what follows it is still read", () => {
  const bytes = encodeSegments({ firstIndex: 0, segments: segmentWithEverything() });
  // The kind and the length of the name come just before the name.
  bytes[bytes.indexOf("work") - 2] = 3;
  expect(decodeSegments(bytes).segments).toMatchObject([
    { endedBy: null, totals: { energy: ENERGY }, channels: CHANNELS },
  ]);
});
