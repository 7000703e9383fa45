import { expect, test } from "vitest";
import { stillHolds } from "../../../src/core/sampling/post-mortem.js";
import { MiB } from "../../harness/figures.js";
import { segmentsOf } from "../../harness/summaries.js";

test.for([
  { what: "the command stays near the limit", needed: 80, others: 0, later: 60, holds: true },
  { what: "the rest of the job keeps it there", needed: 20, others: 60, later: 60, holds: true },
  { what: "a rush has only just been seen", needed: 50, others: 0, later: 0.1, holds: true },
  { what: "a rush has stopped short", needed: 70, others: 0, later: 0.5, holds: false },
])("a step towards a limit of 100 MiB holds if $what: $holds", ({ needed, others, later, holds }) => {
  const channels = { "memory.peakOthersBytes": others * MiB };
  const step = { mebibytes: 95, endSeconds: 1 + later, overheadBytes: 10 * MiB, limitBytes: 100 * MiB, channels };
  expect(segmentsOf([step]).map((segment) => stillHolds({ atSeconds: 1 }, needed * MiB, segment))).toEqual([holds]);
});
