import * as fc from "fast-check";
import { expect, test } from "vitest";
import { toJson } from "../../../src/base/printable.js";
import { summaryJson } from "../../../src/core/report/summary-json.js";
import { Phases } from "../../../src/core/sampling/phases.js";
import { MiB } from "../../harness/figures.js";
import { segmentsOf, summaryOf } from "../../harness/summaries.js";

test("hundreds of phases, however they overlap, come back whole and in order", () => {
  const lengths = fc.array(fc.oneof({ arbitrary: fc.nat(2), weight: 9 }, { arbitrary: fc.nat(200), weight: 1 }), {
    minLength: 300,
    maxLength: 400,
  });
  const check = (lasts: number[]): void => {
    // Phase i begins in round i, and ends `lasts[i]` rounds later.
    const marks = lasts.flatMap((_, round) => [
      `begin ${round}`,
      ...lasts.flatMap((last, index) => (index + last === round ? [`end ${index}`] : [])),
    ]);
    const steps = [...marks, undefined].map((mark, index) => ({ mebibytes: (index * 7919) % 10_007, mark }));
    const expected = lasts.map((_, index) => {
      const [first, last] = [marks.indexOf(`begin ${index}`) + 1, marks.indexOf(`end ${index}`) + 1 || steps.length];
      return [
        index + 1,
        String(index),
        Math.max(...steps.slice(first, last).map(({ mebibytes }) => mebibytes)),
      ] as const;
    });
    const rows = (isAbridged: boolean) =>
      summaryOf(steps, {}, { isAbridged }).phases.map(({ id, name, memory }) => [
        id,
        name,
        memory.peakNeededBytes / MiB,
      ]);
    expect(rows(false)).toEqual(expected);
    const heaviest = expected.toSorted((a, b) => b[2] - a[2]).slice(0, 250);
    expect(rows(true)).toEqual(heaviest.toSorted((a, b) => a[0] - b[0]));
  };
  fc.assert(fc.property(lengths, check), { numRuns: 5 });
});

test("a look at a segment that is still open changes no final figure", () => {
  const segments = segmentsOf([
    { mebibytes: 5, mark: "mark a" },
    { mebibytes: 50, mark: "begin b" },
    { mebibytes: 20 },
  ]);
  const [plain, previewed] = [new Phases(), new Phases()];
  for (const segment of segments) {
    previewed.preview({ ...segment, peakNeededBytes: MiB, chargedAtMostBytes: null, endedBy: null });
    for (const phases of [plain, previewed]) phases.add(segment);
  }
  expect([previewed.whole(), previewed.list()]).toEqual([plain.whole(), plain.list()]);
});

test.for([0, 1, 100])("a summary of %i phases is the same text in pieces as whole", (count) => {
  const summary = summaryOf([
    ...Array.from({ length: count }, () => ({ mebibytes: 1, mark: "mark \u009b]" })),
    { mebibytes: 1 },
  ]);
  expect([...summaryJson(summary, summary.phases)].join("")).toBe(`${toJson(summary, 2)}\n`);
});

test("a phase has as much of the estimated working files as it touched, and never more than the whole run", () => {
  const step = (mark: string | undefined, estimate: number, touched: number) => ({
    mebibytes: 1,
    mark,
    channels: {
      "memory.peakWorkingFileBytes": 10,
      estimatedWorkingFileBytes: estimate,
      estimatedTouchedBytes: touched,
    },
  });
  const steps = [
    step("mark a", 900, 1000),
    step("mark b", 800, 5000),
    step("mark c", 300, 5100),
    step(undefined, 300, 5100),
  ];
  const { memory, phases } = summaryOf(steps);
  expect(memory.peakWorkingFileBytes).toBe(300);
  expect(phases.map((phase) => phase.memory.peakWorkingFileBytes)).toEqual([300, 110, 10]);
  const afterRestart = { mebibytes: 1, channels: { "memory.peakWorkingFileBytes": 10 } };
  expect(summaryOf([...steps, afterRestart]).memory.peakWorkingFileBytes).toBe(300);
});
