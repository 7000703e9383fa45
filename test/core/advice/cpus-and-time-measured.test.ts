import { truncateSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { cpuOf, MiB } from "../../harness/figures.js";
import { needs, needsCgroups, scratchFolder } from "../../harness/fixtures.js";
import { summarize } from "../../harness/process.js";

// A file of holes needs no disk, like one that is warm. The limit keeps it from filling the host's cache.
test("a job that read a large file with no disk is given the time that a disk would take", async (context) => {
  needsCgroups(context);
  const file = join(scratchFolder(), "holes");
  writeFileSync(file, "");
  truncateSync(file, 20_000 * MiB);
  const { request } = await summarize(["sh", "-c", `cksum ${file} >&2`], "--memory-limit", "200M");
  expect(request.timeSeconds).toBeGreaterThanOrEqual(180);
  expect(request.reasons.join()).toContain("The file cache spared the job");
});

test("a job that works on two CPUs in short bursts keeps both, though it averages less than one", async (context) => {
  needs(context, availableParallelism() < 2 ? "this needs two CPUs" : null);
  const summary = await summarize([workload, "together:350"]);
  expect(cpuOf(summary) / summary.wallSeconds).toBeLessThan(0.9);
  expect(summary.request.cpus).toBe(2);
});
