import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Summary } from "../../../../src/api/index.js";
import { workload } from "../../../harness/build-workload.js";
import { MiB } from "../../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../../harness/fixtures.js";
import { execute, jobgauge } from "../../../harness/process.js";

test("a job with 20,000 marks gets all its outputs within 64 MiB", async (context) => {
  const job = scratchCgroup(context).slurmJob(7);
  job.limit(64 * MiB);
  const cwd = scratchFolder();
  const marks = Array.from({ length: 20_000 }, (_, index) => `mark:${index}`);
  const run = [jobgauge, "run", "--summary", "s.json", "--html", "p.html", "--", workload, ...marks];
  expect(await execute(job.slurmTask("batch").enter(run), { cwd })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("and 19,988 more phases"),
  });
  const summary: Summary = JSON.parse(readFileSync(join(cwd, "s.json"), "utf8"));
  expect(summary).toMatchObject({ complete: true, oom: { kills: 0 } });
  expect(summary.phases.map(({ name }) => `mark:${name}`)).toEqual(marks);
  expect(readFileSync(join(cwd, "p.html"), "utf8")).toContain("and 18,000 more phases");
});
