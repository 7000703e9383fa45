// These files stand for what users have stored. They are never made again, and every version must read them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { execute, jobgauge } from "../../harness/process.js";
import { readAll } from "../../harness/recordings.js";

const fixture = (name: string): string => join(import.meta.dirname, "../../fixtures", "recordings", name);
const written = JSON.parse(readFileSync(fixture("format-1.json"), "utf8"));

test("a recording of format 1 gives the summary that its run wrote", async () => {
  const { summary, buckets, details, warnings } = await readAll(fixture("format-1.jgr"));
  expect(warnings).toEqual([]);
  expect(summary).toMatchObject(written);
  expect(Math.max(...buckets.map(({ peak = 0 }) => peak))).toBe(written.memory.peakNeededBytes);
  expect(Math.max(...details.flatMap(({ neededBytes }) => [...neededBytes]))).toBe(written.memory.peakNeededBytes);
});

test("without its last block, its figures are worked out again", async () => {
  const { summary } = await readAll(readFileSync(fixture("format-1.jgr")).subarray(0, -1));
  const { memory, cpu, oom, phases, postMortem, sampling, command } = written;
  expect(summary).toMatchObject({
    complete: false,
    exit: null,
    memory,
    cpu,
    oom,
    phases,
    postMortem,
    sampling,
    command,
  });
});

test("a summary of schema 1 can be reported on", async () => {
  const { stdout } = await execute([jobgauge, "report", "--json", fixture("format-1.json")]);
  expect(JSON.parse(stdout)).toMatchObject(written);
});
