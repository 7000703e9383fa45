// What is left of a job's report when the kernel kills jobgauge too.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { version } from "../../harness/cgroups.js";
import { MiB } from "../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { childrenOf, jobgauge, Running, sidecarOf } from "../../harness/process.js";

/** Starts a job of 200 MiB, and waits until a summary of it is on disk. */
async function startJob(context: TestContext, ...steps: string[]) {
  const job = scratchCgroup(context).slurmJob(7);
  job.limit(200 * MiB);
  const file = join(scratchFolder(), "summary.json");
  const run = [jobgauge, "run", "--summary", file, workload, "mark:grows", ...HOLD, ...steps];
  const running = new Running(job.slurmTask("batch").enter(run));
  const summary = (): Summary | null => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : null);
  await expect.poll(() => summary()?.phases.length).toBe(1);
  // By the next checkpoint, the launcher has surely been left that one.
  const wallSeconds = summary()?.wallSeconds ?? 0;
  await expect.poll(() => summary()?.wallSeconds).toBeGreaterThan(wallSeconds);
  return { job, running, summary, sidecar: sidecarOf(running.pid) };
}

test("when tmpfs fills the job and the sampler is killed unawares, the post-mortem still comes", async (context) => {
  const { running, summary, sidecar } = await startJob(context, `write:400:${scratchFolder("/dev/shm")}/file`);
  const mappedBytes = () =>
    1024 * Number(/RssFile:\s+(\d+)/.exec(readFileSync(`/proc/${sidecar}/status`, "utf8"))?.[1]);
  // Node maps about 40 MiB of its own file as it starts.
  await expect.poll(mappedBytes).toBeLessThan(20 * MiB);

  // The sampler sees nothing of what follows. The launcher is spared, or a loaded host could lose it the race.
  process.kill(sidecar, "SIGSTOP");
  const command = childrenOf(running.pid).find(({ name }) => name === "workload")?.pid;
  writeFileSync(`/proc/${command}/oom_score_adj`, "500");
  writeFileSync(`/proc/${sidecar}/oom_score_adj`, "1000");
  const { stderr } = await running.finish();
  expect(stderr).toMatch(
    /OUT OF MEMORY.*"grows", at a limit of 200 MiB.* 1[7-9]\d MiB tmpfs.*jobgauge took.*--mem=400M/s,
  );
  expect(summary()).toMatchObject({
    complete: false,
    request: { guess: true },
    postMortem: { cause: "oom-kill", phase: "grows", limit: { bytes: 200 * MiB, owner: "job 7" } },
  });
  expect(summary()?.postMortem?.memory.sharedBytes).toBeGreaterThan(170 * MiB);
});

test("when all of a step dies at once, the summary on disk says that it was near its limit", async (context) => {
  const { job, running, summary } = await startJob(context, "take:175", ...HOLD, "take:500");
  running.type("\n");
  await expect.poll(() => summary()?.memory.peakNeededBytes).toBeGreaterThan(174 * MiB);
  if (version === 2) {
    // This is what Slurm's OOMKillStep sets.
    job.child("step_batch/user").write("memory.oom.group", 1);
    running.type("\n");
  } else {
    const all = [running, ...childrenOf(running.pid)];
    for (const signal of ["SIGSTOP", "SIGKILL"]) for (const { pid } of all) process.kill(pid, signal);
  }
  expect(await running.finished).toMatchObject({ signal: "SIGKILL", stderr: "" });
  expect(summary()).toMatchObject({
    complete: false,
    request: { guess: true },
    postMortem: { cause: "cut-off", phase: "grows", limit: { bytes: 200 * MiB } },
  });
  expect(summary()?.request.memoryBytes).toBeGreaterThan(350 * MiB);
});
