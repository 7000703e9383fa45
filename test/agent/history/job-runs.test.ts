import { expect, test } from "vitest";
import { runsOf } from "../../../src/agent/history/job-runs.js";
import { rowOf } from "../../../src/agent/history/rows.js";
import { HOUR_MS, madeUpSummary } from "../../harness/history.js";

test.for([
  ["node01", 20, 2],
  ["node01", HOUR_MS - 20, 1],
  ["node02", 20, 1],
] as const)("a record on %s that overlaps one on node01 by %i ms makes %i runs", ([host, overlapMs, count]) => {
  const record = (on: string, endMs: number) => ({
    host: on,
    row: rowOf("5", madeUpSummary({ id: "5", host: on, endMs }), 0),
    running: null,
  });
  const endMs = Date.UTC(2026, 0, 1);
  expect(runsOf([record("node01", endMs), record(host, endMs + HOUR_MS - overlapMs)], Date.now())).toHaveLength(count);
});
