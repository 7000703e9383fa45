import { serialize } from "node:v8";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { JobgaugeError, type Summary } from "../../../src/api/index.js";
import { KINDS } from "../../../src/core/recording/blocks.js";
import { encodeFrame, FILE_HEADER_BYTES, fileHeader } from "../../../src/core/recording/frame.js";
import { Scanner } from "../../../src/core/recording/scanner.js";
import { MiB } from "../../harness/figures.js";
import { readAll, recordingOf } from "../../harness/recordings.js";

const SEED = 20_260_131;
/** Reading the recording once for each of its bytes takes seconds of CPU, which other test files share. */
const EXHAUSTIVE = { timeout: 240_000 };

const { bytes, summary } = recordingOf([
  { mebibytes: 5, mark: "mark load" },
  { mebibytes: 300, mark: "begin index" },
  { mebibytes: 40, mark: "mark solve" },
  { mebibytes: 70, mark: "end index" },
  { mebibytes: 120, mark: "mark write" },
  { mebibytes: 20, mark: "mark tidy" },
  { mebibytes: 10 },
]);
const whole = await readAll(bytes);
const realBuckets = new Map(whole.buckets.map((bucket) => [bucket.seconds, bucket]));
const frames = Array.from(new Scanner("test").scan(bytes), ({ kind, start, end }) => ({ kind, start, end }));
const firstFigures = frames.find(({ kind }) => kind === KINDS.progress)?.end ?? 0;

/** A phase must be as it really was. Only one that was open where the recording stops may be cut short. */
function expectRightSummary(found: Summary): void {
  const { complete, wallSeconds, memory, phases } = found;
  expect(found).toMatchObject(complete ? summary : { exit: found.exit && summary.exit });
  expect(memory.peakNeededBytes).toBeLessThanOrEqual(summary.memory.peakNeededBytes);
  for (const { id: _, ...phase } of phases) {
    const real = summary.phases.find(({ name }) => name === phase.name);
    const isCutShort = phase.startSeconds + phase.wallSeconds === wallSeconds && wallSeconds < summary.wallSeconds;
    expect(real).toMatchObject(isCutShort ? { startSeconds: phase.startSeconds } : phase);
    expect(phase.memory.peakNeededBytes).toBeLessThanOrEqual(real?.memory.peakNeededBytes ?? 0);
  }
}

/** Thousands of files give the same few summaries, and comparing one takes longer than reading it. */
const rightSummaries = new Set<string>();

function expectNoWrongFigure(read: Awaited<ReturnType<typeof readAll>>): void {
  // Unlike JSON, this keeps NaN and undefined apart from null.
  const key = serialize(read.summary).toString("latin1");
  if (!rightSummaries.has(key)) expectRightSummary(read.summary);
  rightSummaries.add(key);

  expect(read.summary.memory.peakNeededBytes).toBeGreaterThanOrEqual(
    Math.max(...read.buckets.map(({ peak = 0 }) => peak)),
  );
  const wrong = read.buckets.filter(({ seconds, peak, last }) => {
    const real = realBuckets.get(seconds);
    return real === undefined || real.peak !== peak || real.last !== last;
  });
  expect(wrong).toEqual([]);
}

test("a whole recording gives its summary and no warning, in chunks of any size", async () => {
  for (const size of [1, 7, 13, 100, 65536]) {
    expect(await readAll(bytes, size)).toMatchObject({ summary, warnings: [], buckets: whole.buckets });
  }
  expect(whole.buckets).toHaveLength(700);
});

test(
  "cut at any byte, it gives every whole block and a warning, or says that it has no figures",
  EXHAUSTIVE,
  async () => {
    for (let size = 0; size < firstFigures; size++) {
      await expect(readAll(bytes.subarray(0, size))).rejects.toMatchObject({ code: "INPUT_INVALID" });
    }
    for (let size = firstFigures; size < bytes.length; size++) {
      const read = await readAll(bytes.subarray(0, size));
      expect(read.summary.complete).toBe(false);
      expect(read.warnings.join()).toContain("has no end");
      expect(read.series).toHaveLength(frames.filter(({ kind, end }) => kind === KINDS.series && end <= size).length);
      expectNoWrongFigure(read);
    }
  },
);

test("with any byte changed, it gives every other block and a warning", EXHAUSTIVE, async () => {
  const flips = fc.sample(fc.integer({ min: 1, max: 255 }), { seed: SEED, numRuns: bytes.length });
  for (const [offset, flip] of flips.entries()) {
    const damaged = Buffer.from(bytes);
    damaged.writeUInt8(bytes.readUInt8(offset) ^ flip, offset);
    const read = await readAll(damaged);
    const hit = frames.find(({ start, end }) => start <= offset && offset < end)?.kind;
    expect(read.warnings.join()).toContain("skipped");
    expect(read.series).toHaveLength(whole.series.length - (hit === KINDS.series ? 1 : 0));
    expect(read.summary.complete || hit === KINDS.segments || hit === KINDS.end).toBe(true);
    expect(read.summary.memory.peakNeededBytes).toBe(300 * MiB);
    expectNoWrongFigure(read);
  }
});

test("with stretches zeroed, removed or inserted, it never crashes or gives a wrong figure", async () => {
  const injury = fc.record({
    at: fc.nat(bytes.length),
    removed: fc.nat(600),
    inserted: fc.uint8Array({ maxLength: 40 }),
  });
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(injury, { minLength: 1, maxLength: 4 }),
      fc.integer({ min: 1, max: 5000 }),
      async (injuries, size) => {
        const damaged = injuries.reduce(
          (file, { at, removed, inserted }) =>
            Buffer.concat([file.subarray(0, at), inserted, file.subarray(at + removed)]),
          bytes,
        );
        const read = await readAll(damaged, size).catch((error: unknown) => {
          if (!(error instanceof JobgaugeError)) throw error;
        });
        if (!read) return;
        accepted++;
        expectNoWrongFigure(read);
      },
    ),
    { seed: SEED, numRuns: 1000 },
  );
  // Only damage to the start block, or to every block that has figures, is a reason to refuse a file.
  expect(accepted).toBeGreaterThanOrEqual(950);
});

test("a block with a right checksum and nonsense inside never crashes the reader", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.values(KINDS)),
      fc.uint8Array({ maxLength: 80 }),
      async (kind, payload) => {
        const frame = encodeFrame({ kind, payload: Buffer.from(payload) });
        const read = await readAll(
          Buffer.concat([bytes.subarray(0, firstFigures), frame, bytes.subarray(firstFigures)]),
        );
        expect(read.summary.wallSeconds).toBe(summary.wallSeconds);
      },
    ),
    { seed: SEED, numRuns: 1000 },
  );
});

test("bytes that are no recording get a clear error", async () => {
  await fc.assert(
    fc.asyncProperty(fc.uint8Array({ minLength: 1, maxLength: 2000 }), async (noise) => {
      await expect(readAll(Buffer.from(noise))).rejects.toThrow("is not a jobgauge recording");
    }),
    { seed: SEED },
  );
});

test("a newer format is refused by name, and an unknown kind of block is passed over", async () => {
  const body = bytes.subarray(FILE_HEADER_BYTES);
  await expect(readAll(Buffer.concat([fileHeader(7), body]))).rejects.toMatchObject({
    code: "FORMAT_TOO_NEW",
    message: expect.stringContaining("format 7"),
  });
  const unknown = encodeFrame({ kind: 200, payload: Buffer.from("from a later version") });
  expect(await readAll(Buffer.concat([fileHeader(), unknown, body]))).toMatchObject({ summary, warnings: [] });
});

test("of two recordings in one file, the first is read and the second is not mixed in", async () => {
  const other = recordingOf([{ mebibytes: 999 }], { startedAt: "2026-02-01T00:00:00.000Z" }).bytes;
  for (const first of [bytes, bytes.subarray(0, firstFigures)]) {
    const read = await readAll(Buffer.concat([first, other]));
    expect(read.warnings.join()).toContain("another recording");
    expectNoWrongFigure(read);
  }
});
