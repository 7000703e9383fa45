import { expect, test } from "vitest";
import { requestForAll } from "../../../src/core/advice/for-all.js";
import { withNodes } from "../../../src/core/measure/nodes/merge.js";
import { reportOf } from "../../../src/core/measure/nodes/messages.js";
import { summaryOf } from "../../harness/summaries.js";

test.for([
  [[1, 2], 2],
  [[1, 8], 2],
  [[4, 8], 4],
] as const)("nodes of two CPUs that want %j get no more than all have asked memory for", ([wanted, cpus]) => {
  const summary = summaryOf([{ mebibytes: 100 }]);
  const wanting = (node: 0 | 1) => ({ ...summary, request: { ...summary.request, cpus: wanted[node] } });
  const reports = new Map([[1, reportOf(wanting(1))]]);
  expect(withNodes(wanting(0), { nodes: ["a", "b"], here: 0, reports, problem: "" }).request.cpus).toBe(cpus);
});

test("a request for several runs has the time of the longest, and is a guess if any is one", () => {
  const [large, long] = [summaryOf([{ mebibytes: 500 }]), summaryOf([{ mebibytes: 100, endSeconds: 600 }])];
  const failed = summaryOf([{ mebibytes: 10 }], {}, { exit: { code: 1, signal: null } });
  const { memoryBytes } = large.request;
  expect(requestForAll([large, long])).toMatchObject({ memoryBytes, timeSeconds: 900, guess: false });
  expect(requestForAll([large, failed])).toMatchObject({ memoryBytes, guess: true, reasons: failed.request.reasons });
  // Nothing says how long the failed run would have taken.
  expect(requestForAll([large, failed]).timeSeconds).toBeNull();
});
