import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Outline } from "../../../src/core/sampling/outline.js";
import { MiB } from "../../harness/figures.js";
import { type Step, summaryOf } from "../../harness/summaries.js";

const rows = (steps: Step[]) =>
  summaryOf(steps).phases.map(({ name, startSeconds, wallSeconds, memory }) => [
    name,
    startSeconds,
    wallSeconds,
    memory.peakNeededBytes / MiB,
  ]);

describe("phases", () => {
  test("follow one another, and time before the first is in the whole alone", () => {
    const steps = [{ mebibytes: 900, mark: "mark a" }, { mebibytes: 200, mark: "mark b" }, { mebibytes: 20 }];
    expect(rows(steps)).toEqual([
      ["a", 1, 1, 200],
      ["b", 2, 1, 20],
    ]);
    expect(summaryOf(steps).memory.peakNeededBytes).toBe(900 * MiB);
    expect(summaryOf(steps).phases[1]).toMatchObject({
      cpu: { userSeconds: 0.375, systemSeconds: 0.125 },
      majorFaults: 1,
      io: { readBytes: null },
    });
  });

  test("overlap, and a plain mark leaves those that were begun open", () => {
    const marks = ["mark a", "begin x", "mark b", "begin y", "end x", "end b"];
    const steps = [...marks.map((mark, index) => ({ mebibytes: 10 * index, mark })), { mebibytes: 1 }];
    expect(rows(steps)).toEqual([
      ["a", 1, 2, 20],
      ["x", 2, 3, 40],
      ["b", 3, 3, 50],
      ["y", 4, 3, 50],
    ]);
  });

  test("of one name end innermost first", () => {
    const steps = ["begin f", "begin f", "end f", "end f", undefined].map((mark) => ({ mebibytes: 1, mark }));
    expect(rows(steps)).toEqual([
      ["f", 1, 3, 1],
      ["f", 2, 1, 1],
    ]);
  });

  test("beyond 1,000 open at once are left out, with a note", () => {
    const summary = summaryOf([
      ...Array.from({ length: 1003 }, () => ({ mebibytes: 1, mark: "begin leak" })),
      { mebibytes: 1 },
    ]);
    expect(summary.phases).toHaveLength(1000);
    expect(summary.notes).toEqual(["Ignored 3 phases begun while 1,000 others were open."]);
  });

  test("an OOM kill is laid to the innermost, and counted in all around it", () => {
    const summary = summaryOf([
      { mebibytes: 1, mark: "mark outer" },
      { mebibytes: 1, mark: "begin inner" },
      { mebibytes: 9, kills: 1, oomLimitBytes: 9 * MiB, mark: "end inner" },
      { mebibytes: 9, kills: 2, oomLimitBytes: 99 * MiB },
    ]);
    expect([summary, ...summary.phases].map(({ oom }) => oom)).toEqual(
      [3, 3, 1].map((kills) => ({ kills, phase: "inner", limitBytes: 9 * MiB })),
    );
  });
});

test.for([
  { atMost: 200, exact: true },
  { atMost: 201, exact: false },
  { atMost: null, exact: false },
])("beside an exact 200, a segment known to be at most $atMost leaves the peak exact: $exact", ({ atMost, exact }) => {
  const steps = [
    { mebibytes: 100, mark: "mark a" },
    { mebibytes: 10, chargedAtMostBytes: atMost && atMost * MiB },
  ];
  expect(summaryOf(steps).memory.chargedExact).toBe(exact);
});

test("a request covers the peak and jobgauge with a margin of 20% to 28%, or a fixed one for a small job", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 4_000_000 }), fc.integer({ min: 0, max: 20 }), (mebibytes, overhead) => {
      const used = (mebibytes + overhead) * MiB;
      const withoutCache = { mebibytes, overheadBytes: overhead * MiB, peakChargedBytes: used };
      const { memoryBytes, marginBytes } = summaryOf([withoutCache]).request;
      expect(memoryBytes).toBe(used + marginBytes);
      expect(marginBytes).toBeGreaterThanOrEqual(Math.max(used * 0.2, 16 * MiB) - 1);
      expect(marginBytes).toBeLessThanOrEqual(used * 0.28 + 24 * MiB);
    }),
    { seed: 1 },
  );
});

test("an outline keeps a single spike, in its place, however long the run", () => {
  fc.assert(
    fc.property(
      fc.double({ min: 0.001, max: 1e6, noNaN: true }),
      fc.integer({ min: 0, max: 4999 }),
      (length, spikeAt) => {
        const outline = new Outline();
        const seconds = Float64Array.from({ length: 5000 }, (_, index) => (index / 5000) * length);
        const bytes = seconds.map((_, index) => (index === spikeAt ? 100 : 1));
        for (let from = 0; from < 5000; from += 250)
          outline.add(seconds.subarray(from, from + 250), bytes.subarray(from, from + 250));
        const slices = outline.slices();
        expect(Math.abs(slices.indexOf(100) - (spikeAt / 5000) * slices.length)).toBeLessThan(2);
        expect(new Set(slices)).toEqual(new Set([1, 100]));
      },
    ),
    { seed: 1 },
  );
});

test("after a kill, the guess is twice the limit though the peaks of the job and of jobgauge add up to more", () => {
  const killed = { mebibytes: 195, overheadBytes: 9 * MiB, limitBytes: 200 * MiB, oomLimitBytes: 200 * MiB, kills: 1 };
  expect(summaryOf([killed]).request).toMatchObject({ memoryBytes: 400 * MiB, guess: true });
});
