import { beforeEach, expect, test } from "vitest";
import { watch } from "../../../src/api/index.js";
import { workload } from "../../harness/build-workload.js";
import { dataFile } from "../../harness/cache.js";
import { expectMiB, expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { needsCgroups, scratchCgroup } from "../../harness/fixtures.js";
import { HOLD, Observer } from "../../harness/holding.js";
import { execute, Running, runCommand, summaryIn } from "../../harness/process.js";

beforeEach(needsCgroups);

test("a kill is the first thing said, with its phase and limit", async () => {
  const result = await execute(
    runCommand([workload, "mark:fits", "take:50", "mark:grows", "take:500"], "--memory-limit", "200M"),
  );
  expect(result.signal).toBe("SIGKILL");
  expect(result.stderr.split("\n")[0]).toBe(
    'jobgauge: OUT OF MEMORY: the kernel killed 1 process in phase "grows", at a limit of 200 MiB.',
  );
  const summary = summaryIn(result);
  expect(summary).toMatchObject({
    exit: { code: null, signal: "SIGKILL" },
    oom: { kills: 1, phase: "grows", limitBytes: 200 * MiB },
    request: { memoryBytes: 400 * MiB, guess: true },
  });
  expect(phaseOf(summary, "fits").oom).toEqual({ kills: 0, phase: null, limitBytes: null });
  expectNeeded(summary, 200);
});

test("a kill is reported when the victim was a child and the command succeeded", async () => {
  const script = `jobgauge-mark child; ${workload} take:500; jobgauge-mark after; true`;
  const summary = summaryIn(await execute(runCommand(["sh", "-c", script], "--memory-limit", "100M")));
  expect(summary).toMatchObject({ exit: { code: 0 }, oom: { kills: 1, phase: "child" } });
  expect(phaseOf(summary, "after").oom?.kills).toBe(0);
});

test("a kill in a step outlasts the step's cgroup, and names the step's limit", async (context) => {
  const job = scratchCgroup(context).slurmJob(1);
  job.limit(1000 * MiB);
  job.slurmTask("batch");
  const observer = new Observer({ cgroup: job.memoryDir });
  const step = job.child("step_0");
  step.limit(100 * MiB);
  await execute(job.slurmTask(0).enter([workload, "take:500"]));
  await observer.ticks();
  await step.remove();

  expect(observer.summary()).toMatchObject({
    oom: { kills: 1, limitBytes: 100 * MiB },
    memory: { limitBytes: 1000 * MiB },
  });
});

test.for([
  { whose: "a step's own kill", step: "take:500", beside: "take:1", kills: 1 },
  { whose: "another job's kill", step: "take:20", beside: "take:500", kills: 0 },
  { whose: "one after a larger step", earlier: "take:200", step: "take:20", beside: "take:500", kills: 0 },
  { whose: "a step that filled its limit with cache", beside: "take:1", kills: 0 },
])("$whose counts as $kills if the step's cgroup goes before the next sample", async (steps, context) => {
  const node = scratchCgroup(context);
  const [job, other] = [node.slurmJob(1), node.slurmJob(2)];
  const task = job.slurmTask(0);
  const step = job.child("step_0");
  await execute(job.slurmTask(1).enter([workload, steps.earlier ?? "take:1"]));
  for (const each of [step, other]) each.limit(100 * MiB);
  const gauge = watch({ cgroup: job.memoryDir, intervalMs: 3_600_000 });
  await execute(other.enter([workload, steps.beside]));
  await execute(task.enter(steps.step ? [workload, steps.step] : ["cksum", await dataFile("cold")]));
  await step.remove();
  const { oom } = await gauge.stop();
  expect(oom).toMatchObject({ kills: steps.kills, limitBytes: steps.kills > 0 ? 100 * MiB : null });
});

test("a climb to a step's limit that no sample saw is in the peak and in the post-mortem", async (context) => {
  const job = scratchCgroup(context).slurmJob(1);
  await new Running(job.slurmTask(0).enter([workload, "take:100", ...HOLD])).until("held");
  const task = job.slurmTask(1);
  job.child("step_1").limit(30 * MiB);
  const gauge = watch({ cgroup: job.memoryDir, intervalMs: 3_600_000 });
  await execute(task.enter([workload, "take:100"]));
  const summary = await gauge.stop();
  expectNeeded(summary, 130);
  expectMiB(summary.postMortem?.memory.heapBytes, 30);
});

test("a kill from before the watch is not counted, and an ancestor's limit is found", async (context) => {
  const job = scratchCgroup(context).slurmJob(1);
  job.limit(50 * MiB);
  const task = job.slurmTask(0);
  expect((await execute(task.enter([workload, "take:500"]))).signal).toBe("SIGKILL");
  expect(new Observer({ cgroup: task.memoryDir }).summary()).toMatchObject({
    oom: { kills: 0 },
    memory: { limited: true, limitBytes: 50 * MiB },
  });
});
