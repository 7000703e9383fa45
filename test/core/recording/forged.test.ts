// damage.test.ts has what a disk can do to a recording, and checksums stop nearly all of that. Here every checksum is
// right and the blocks are nearly so, which takes the input on through the replay and into the reports.
import { createHash } from "node:crypto";
import { serialize } from "node:v8";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { JobgaugeError } from "../../../src/api/index.js";
import { KINDS } from "../../../src/core/recording/blocks.js";
import { encodeFrame, type Frame, fileHeader } from "../../../src/core/recording/frame.js";
import { Scanner } from "../../../src/core/recording/scanner.js";
import { seriesCsv, summaryCsv } from "../../../src/core/report/csv.js";
import { charted, formatHtml, timelineFor } from "../../../src/core/report/html/document.js";
import { perfettoTrace } from "../../../src/core/report/perfetto.js";
import { formatTable } from "../../../src/core/report/table.js";
import { MiB } from "../../harness/figures.js";
import { readAll, recordingOf } from "../../harness/recordings.js";

const SEED = 20_260_131;

const { bytes, summary: original } = recordingOf([
  { mebibytes: 5, mark: "mark load" },
  { mebibytes: 300, mark: "begin index" },
  { mebibytes: 400, mark: "end index", kills: 1, limitBytes: 400 * MiB, oomLimitBytes: 400 * MiB },
  { mebibytes: 10 },
]);
const frames: Frame[] = Array.from(new Scanner("test").scan(bytes), ({ kind, payload }) => ({
  kind,
  payload: Buffer.from(payload),
}));

const fileOf = (some: Frame[]): Buffer => Buffer.concat([fileHeader(), ...some.map(encodeFrame)]);

/** Many forgeries read the same, and the reports take most of the time. */
const alreadyShown = new Set<string>();

/** It must be refused with an error of ours, or else come out in every format. Returns whether it was shown. */
async function expectRefusedOrShown(some: Frame[]): Promise<boolean> {
  const read = await readAll(fileOf(some)).catch((error: unknown) => {
    if (!(error instanceof JobgaugeError)) throw error;
  });
  if (!read) return false;
  const key = createHash("sha256")
    .update(serialize([read.summary, read.series, read.details]))
    .digest("hex");
  if (alreadyShown.has(key)) return true;
  const part = { file: "forged.jgr", summary: read.summary };
  const timeline = timelineFor(1);
  for (const series of read.series) timeline.addSeries(series);
  for (const detail of read.details) timeline.addDetail(detail);
  expect(formatHtml([charted(part, timeline, 1)])).toContain("</html>");

  const csv = [...summaryCsv([part]), ...read.series.map((series) => seriesCsv(part.file, series))].join("");
  expect(formatTable(read.summary, false) + csv).not.toMatch(/NaN|undefined/);

  let trace = "";
  const seriesIn = async function* () {
    yield* read.series;
  };
  for await (const text of perfettoTrace([part], seriesIn)) trace += text;
  expect(JSON.parse(trace)).toHaveProperty("traceEvents");
  alreadyShown.add(key);
  return true;
}

/** A reader that refused every forgery would never crash, so at least `share` of them must be shown. */
async function expectNoCrash(forgeries: fc.Arbitrary<Frame[]>, numRuns: number, share: number): Promise<void> {
  let shown = 0;
  await fc.assert(
    fc.asyncProperty(forgeries, async (some) => {
      if (await expectRefusedOrShown(some)) shown++;
    }),
    { seed: SEED, numRuns },
  );
  expect(shown / numRuns).toBeGreaterThanOrEqual(share);
}

/** With its end block, a recording's summary is read; without, it is worked out. */
const wholeOrCutOff = fc.constantFrom(frames, frames.slice(0, -1));

test("blocks that are lost, repeated or out of order crash neither the reader nor a report", async () => {
  const shuffled = fc.array(fc.constantFrom(...frames), { maxLength: 40, size: "max" });
  const forgeries = shuffled.map((some) => [...frames.slice(0, 1), ...some]);
  await expectNoCrash(forgeries, 500, 0.85);
});

test("bytes that were changed before the checksum was taken crash neither the reader nor a report", async () => {
  const edit = fc.record({
    frame: fc.nat(frames.length - 1),
    at: fc.nat(),
    removed: fc.nat(2),
    inserted: fc.oneof(fc.uint8Array({ maxLength: 2 }), fc.constant(new Uint8Array(7).fill(0xff))),
  });
  const forgeries = fc.tuple(wholeOrCutOff, fc.array(edit, { minLength: 1, maxLength: 4 })).map(([sound, edits]) =>
    sound.map(({ kind, payload }, index) => ({
      kind,
      payload: edits
        .filter(({ frame }) => frame === index)
        .reduce((old, { at, removed, inserted }) => {
          const start = at % (old.length + 1);
          return Buffer.concat([old.subarray(0, start), inserted, old.subarray(start + removed)]);
        }, payload),
    })),
  );
  await expectNoCrash(forgeries, 500, 0.9);
});

test("any value in place of a field of a JSON block crashes neither the reader nor a report", async () => {
  const value = fc.oneof(
    fc.constantFrom(0, 1e-300, 0.5, 2 ** 53, 1e300, "", "constructor", "__proto__", null, undefined),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const forgeries = fc.tuple(wholeOrCutOff, fc.nat(120), value).map(([sound, place, replacement]) =>
    sound.map(({ kind, payload }) => {
      if (kind !== KINDS.start && kind !== KINDS.end) return { kind, payload };
      let field = 0;
      const block: unknown = JSON.parse(payload.toString(), (_, old: unknown) =>
        field++ === place ? replacement : old,
      );
      return { kind, payload: Buffer.from(JSON.stringify(block) ?? "") };
    }),
  );
  await expectNoCrash(forgeries, 1500, 0.7);
});

test("a block that nests a million deep is skipped with a warning", async () => {
  const deep = { kind: KINDS.postMortem, payload: Buffer.from("[".repeat(1e6) + "]".repeat(1e6)) };
  const read = await readAll(fileOf(frames.toSpliced(1, 0, deep)));
  expect(read).toMatchObject({ summary: original, warnings: [expect.stringContaining("makes no sense")] });
});
