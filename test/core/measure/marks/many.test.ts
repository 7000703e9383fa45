import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import type { Summary } from "../../../../src/api/index.js";
import { workload } from "../../../harness/build-workload.js";
import { MiB } from "../../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../../harness/fixtures.js";
import { jobgauge, Running, sidecarOf } from "../../../harness/process.js";

test("a job with 20,000 marks gets all its outputs within 64 MiB, and its overhead covers them", async (context) => {
  const job = scratchCgroup(context).slurmJob(7);
  job.limit(64 * MiB);
  const cwd = scratchFolder();
  const marks = Array.from({ length: 20_000 }, (_, index) => `mark:${index}`);
  const script = `echo started; exec ${workload} $(seq -f mark:%g 0 19999)`;
  const run = [jobgauge, "run", "--summary", "s.json", "--html", "p.html", "--", "sh", "-c", script];
  const running = new Running(job.slurmTask("batch").enter(run), { cwd });
  await running.until("started");
  const status = `/proc/${sidecarOf(running.pid)}/status`;
  let heldBytes = 0;
  for (let text = ""; (text = await readFile(status, "utf8").catch(() => "")); await sleep(10)) {
    heldBytes = Math.max(heldBytes, 1024 * Number(/RssAnon:\s+(\d+)/.exec(text)?.[1] ?? 0));
  }
  expect(await running.finish()).toMatchObject({ code: 0, stderr: expect.stringContaining("and 19,988 more phases") });

  const summary: Summary = JSON.parse(readFileSync(join(cwd, "s.json"), "utf8"));
  expect(summary).toMatchObject({ complete: true, oom: { kills: 0 } });
  expect(heldBytes).toBeGreaterThan(5 * MiB);
  expect(summary.memory.overheadBytes).toBeGreaterThan(heldBytes);
  expect(summary.phases.map(({ name }) => `mark:${name}`)).toEqual(marks);
  expect(readFileSync(join(cwd, "p.html"), "utf8")).toContain("and 18,000 more phases");
});
