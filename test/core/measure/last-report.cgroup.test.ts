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
import { childrenOf, execute, jobgauge, Running, sidecarOf, stateOf } from "../../harness/process.js";

/** Starts a job of 200 MiB, and waits until a summary of it is on disk. */
async function startJob(context: TestContext, ...steps: string[]) {
  const job = scratchCgroup(context).slurmJob(7);
  job.limit(200 * MiB);
  const file = join(scratchFolder(), "summary.json");
  const run = [jobgauge, "run", "--summary", file, workload, "mark:grows", ...HOLD, ...steps];
  const task = job.slurmTask("batch");
  const running = new Running(task.enter(run));
  const summary = (): Summary | null => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : null);
  await expect.poll(() => summary()?.phases.length).toBe(1);
  // By the next checkpoint, the launcher has surely been left that one.
  const wallSeconds = summary()?.wallSeconds ?? 0;
  await expect.poll(() => summary()?.wallSeconds).toBeGreaterThan(wallSeconds);
  return { job, task, running, summary, sidecar: sidecarOf(running.pid) };
}

/** Starts a job whose sampler will be the kernel's first victim, and will see nothing of what leads to that. */
async function startDoomed(context: TestContext, ...steps: string[]) {
  const { task, running, summary, sidecar } = await startJob(context, ...steps);
  const mappedBytes = () =>
    1024 * Number(/RssFile:\s+(\d+)/.exec(readFileSync(`/proc/${sidecar}/status`, "utf8"))?.[1]);
  // Node maps about 40 MiB of its own file as it starts.
  await expect.poll(mappedBytes).toBeLessThan(20 * MiB);
  process.kill(sidecar, "SIGSTOP");
  writeFileSync(`/proc/${sidecar}/oom_score_adj`, "1000");
  const command = Number(childrenOf(running.pid).find(({ name }) => name === "workload")?.pid);
  return { task, running, summary, command };
}

const POST_MORTEM = /OUT OF MEMORY.*"grows", at a limit of 200 MiB.* 1[7-9]\d MiB tmpfs.*jobgauge took.*--mem=400M/s;

function expectPostMortem(summary: Summary | null) {
  expect(summary).toMatchObject({
    complete: false,
    request: { guess: true },
    postMortem: { cause: "oom-kill", phase: "grows", limit: { bytes: 200 * MiB, owner: "job 7" } },
  });
  expect(summary?.postMortem?.memory.sharedBytes).toBeGreaterThan(170 * MiB);
}

// The kernel kills a second time if a page is asked for just as its victim lets go of its own. So in these two tests
// only the writer runs while the job is full, and it is the next in line.
test("when tmpfs leaves no room for the sampler, the post-mortem comes while the command still runs", async (context) => {
  const { task, running, summary } = await startDoomed(context);
  const writer = ["choom", "-n", "500", workload, `write:195:${scratchFolder("/dev/shm")}/file`];
  await execute(task.enter(writer));
  await expect.poll(() => running.stderr).toMatch(POST_MORTEM);
  expect(await running.finish()).toMatchObject({ code: 0 });
  expectPostMortem(summary());
});

test("when tmpfs fills the job and the command is killed too, the post-mortem still comes", async (context) => {
  const { running, summary, command } = await startDoomed(context, `write:400:${scratchFolder("/dev/shm")}/file`);
  writeFileSync(`/proc/${command}/oom_score_adj`, "500");
  process.kill(running.pid, "SIGSTOP");
  running.type("\n");
  await expect.poll(() => stateOf(command)).toBeNull();
  process.kill(running.pid, "SIGCONT");
  expect((await running.finish()).stderr).toMatch(POST_MORTEM);
  expectPostMortem(summary());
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
