// The kinds of memory that a request must cover, or need not. test/slurm/trials.test.ts resubmits jobs at theirs.
import { expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile, dropFromCache, FILE_MIB } from "../../harness/cache.js";
import { expectMiB, expectNeeded, MiB, requestMiB } from "../../harness/figures.js";
import { needsCgroups } from "../../harness/fixtures.js";
import { execute, runCommand, summaryIn } from "../../harness/process.js";

async function run(command: string[], ...options: string[]): Promise<Summary> {
  return summaryIn(await execute(runCommand(command, ...options)));
}

test("a locked file is needed, and counts once", async (context) => {
  needsCgroups(context);
  const file = await dataFile("cold");
  const command = [workload, `lock:${file}`, "mark:locked"];
  const summary = await run(command);
  expectNeeded(summary, FILE_MIB);
  expect(requestMiB(summary)).toBeLessThan(1.7 * FILE_MIB);
  await dropFromCache(file);
  const again = await run(command, "--memory-limit", String(summary.request.memoryBytes));
  expect(again).toMatchObject({ exit: { code: 0 }, oom: { kills: 0 } });
});

test("memory that was given back lazily is not needed", async (context) => {
  needsCgroups(context);
  const round = ["take:60", "mark:taken", "lazy"];
  const { memory } = await run([workload, ...round, ...round, ...round, ...round]);
  expectMiB(memory.peakNeededBytes, 60, 0.05);
  expect((memory.peakChargedBytes ?? 0) / MiB).toBeGreaterThan(200);
});

test("a job that crawls for want of cache is told more than it had", async (context) => {
  needsCgroups(context);
  const summary = await run([workload, `pread:5:${await dataFile("cold", 64)}`], "--memory-limit", "12M");
  expect(summary.request).toMatchObject({
    guess: true,
    reasons: expect.arrayContaining([expect.stringContaining("short of room")]),
  });
  expect(requestMiB(summary)).toBeGreaterThanOrEqual(24);
});
