// Real processes in real cgroups. A parent's memory.stat goes stale and a flat cgroup hides that, so every
// workload runs both ways.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import type { Cgroup } from "../../harness/cgroups.js";
import { cpuOf, expectCpu, expectMiB, expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { HOLD, Observer } from "../../harness/holding.js";
import { childrenOf, execute, Running, stateOf } from "../../harness/process.js";

describe.for(["flat", "nested"])("in a %s cgroup", (layout) => {
  function stage(context: TestContext) {
    const job = scratchCgroup(context).slurmJob(1);
    const task = layout === "flat" ? job : job.slurmTask(0);
    if (layout === "nested") job.slurmTask("batch");
    const observer = new Observer({ cgroup: job.memoryDir });
    return { job, observer, start: (...steps: string[]) => new Running(task.enter([workload, ...steps])) };
  }

  async function measureHeld(context: TestContext, ...steps: string[]) {
    const { observer, start } = stage(context);
    const running = start(...steps);
    await observer.release(running);
    expect(await running.finish()).toMatchObject({ code: 0, stderr: "" });
    return observer.summary();
  }

  test("every one of a run of 200 MiB spikes is 200, and the rests between them are not", async (context) => {
    const { observer, start } = stage(context);
    const rounds = [1, 2, 3, 4, 5];
    const running = start(...rounds.flatMap(() => [...HOLD, "take:200", ...HOLD, "free"]));
    for (const round of rounds) {
      await observer.sampled(running);
      observer.mark(`rest ${round}`);
      await observer.ticks();
      observer.mark(`spike ${round}`);
      running.type("\n");
      await observer.release(running);
    }
    await running.finish();
    const summary = observer.summary();
    for (const round of rounds) {
      expectNeeded(phaseOf(summary, `rest ${round}`), 0);
      expectNeeded(phaseOf(summary, `spike ${round}`), 200);
    }
  });

  test("growing to 200 MiB and exiting at once is 200", async (context) => {
    const { observer, start } = stage(context);
    await start("take:200", "exit").finish();
    // Nothing is held, so what grows after the last tick is not seen.
    expectNeeded(observer.summary(), 200, 0.03);
  });

  test("four processes of 100 MiB are 400", async (context) => {
    expectNeeded(await measureHeld(context, "forks:4", "take:100", "join", ...HOLD, "reap"), 400);
  });

  test("five processes mapping one 200 MiB region are 200", async (context) => {
    expectNeeded(await measureHeld(context, "share:200", "forks:4", "read", "join", ...HOLD, "reap"), 200);
  });

  test("200 MiB in tmpfs is 200", async (context) => {
    expectNeeded(await measureHeld(context, `write:200:${join(scratchFolder("/dev/shm"), "file")}`, ...HOLD), 200);
  });

  test("a double-forked child of 150 MiB is counted, and so is its CPU", async (context) => {
    const summary = await measureHeld(context, "daemon", "take:150", "spin:300", "join", ...HOLD, "reap");
    expectNeeded(summary, 150);
    expect(cpuOf(summary)).toBeGreaterThanOrEqual(0.3);
  });

  test("writing a 300 MiB file is charged, and not needed", async (context) => {
    const summary = await measureHeld(context, `cache:300:${join(scratchFolder(), "file")}`, ...HOLD);
    expectNeeded(summary, 0);
    expectMiB(summary.memory.peakChargedBytes, 300, 0.05);
  });

  test("a 200 MiB spike inside a 400 MiB limit that is full of cache is 200", async (context) => {
    const { job, observer, start } = stage(context);
    job.limit(400 * MiB);
    const running = start(`write:450:${join(scratchFolder(), "file")}`, ...HOLD, "take:200", ...HOLD, "free");
    await observer.sampled(running);
    observer.mark("spike");
    running.type("\n");
    await observer.release(running);
    await running.finish();

    const spike = phaseOf(observer.summary(), "spike");
    expectNeeded(spike, 200);
    expectMiB(spike.memory.peakChargedBytes, 400);
    expect(spike.memory).toMatchObject({ limited: true, limitBytes: 400 * MiB });
  });

  test("40 children of 50 ms CPU each are 2.0 s", async (context) => {
    const { observer, start } = stage(context);
    // Forking and exiting cost CPU too, and in an emulated guest much of it, so they are outside the phase.
    const running = start("forks:40", "say:forked", "wait", "spin:50", "join", ...HOLD, "reap");
    await running.until("(forked\n){40}");
    // A virtual CPU that is kept waiting bills that to its process, which then overshoots its 50 ms.
    const pids = [running.pid, ...childrenOf(running.pid).map(({ pid }) => pid)];
    const secondsAtRest = async (): Promise<number> => {
      await expect.poll(() => pids.every((pid) => stateOf(pid) === "S")).toBe(true);
      return (
        pids.reduce((sum, pid) => sum + Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10), 0) / 1e9
      );
    };
    const before = await secondsAtRest();
    observer.mark("spin");
    running.type("\n".repeat(40));
    await observer.sampled(running);
    const usedSeconds = (await secondsAtRest()) - before;
    observer.mark("exit");
    await running.finish();

    const summary = observer.summary();
    expect(usedSeconds).toBeGreaterThanOrEqual(2);
    expectCpu(phaseOf(summary, "spin"), usedSeconds, 0.01);
    expect(cpuOf(summary)).toBeGreaterThanOrEqual(cpuOf(phaseOf(summary, "spin")));
  });

  test("1,000 marks back to back are 1,000 phases, each with figures", async (context) => {
    const { observer, start } = stage(context);
    await observer.sampled(start("take:50", ...HOLD));
    const names = Array.from({ length: 1000 }, (_, index) => `phase ${index}`);
    for (const name of names) observer.mark(name);

    const { phases } = observer.summary();
    expect(phases.map((phase) => phase.name)).toEqual(names);
    for (const phase of phases) {
      expectNeeded(phase, 50);
      expect(phase.wallSeconds).toBeGreaterThan(0);
      expect(cpuOf(phase)).toBeGreaterThanOrEqual(0);
    }
  });

  test("a small phase after a large one has its own peak", async (context) => {
    const { observer, start } = stage(context);
    observer.mark("large");
    const running = start("take:200", ...HOLD, "free", ...HOLD, "take:20", ...HOLD);
    await observer.release(running);
    await observer.sampled(running);
    observer.mark("small");
    running.type("\n");
    await observer.release(running);
    await running.finish();

    const summary = observer.summary();
    expectNeeded(phaseOf(summary, "large"), 200);
    expectNeeded(phaseOf(summary, "small"), 20);
    expectMiB(phaseOf(summary, "small").memory.peakChargedBytes, 20);
    // The watermark is someone else's and still stands at 200, so the small phase's peak is a sample.
    expect(summary.phases.map((phase) => phase.memory.chargedExact)).toEqual([true, false]);
  });
});

describe("as a job's cgroups come and go", () => {
  async function holdIn(cgroup: Cgroup, observer: Observer, mebibytes: number): Promise<Running> {
    const running = new Running(cgroup.enter([workload, `take:${mebibytes}`, ...HOLD]));
    await observer.sampled(running);
    return running;
  }

  test("steps that start after the watch are added up", async (context) => {
    const job = scratchCgroup(context).slurmJob(1);
    job.slurmTask("batch");
    const observer = new Observer({ cgroup: job.memoryDir });
    const tasks = [await holdIn(job.slurmTask(0, 0), observer, 100), await holdIn(job.slurmTask(0, 1), observer, 60)];
    await Promise.all(tasks.map((task) => task.finish()));
    expectNeeded(observer.summary(), 160);
  });

  test("a cgroup that had no children is read at the leaves once it has", async (context) => {
    const job = scratchCgroup(context).slurmJob(1);
    const observer = new Observer({ cgroup: job.memoryDir });
    await (await holdIn(job.slurmTask(0), observer, 200)).finish();
    observer.mark("after");
    const summary = observer.summary();
    expectNeeded(summary, 200);
    expectNeeded(phaseOf(summary, "after"), 0);
  });

  test("a tmpfs file still counts after the step that wrote it is removed, and a finished step's heap does not", async (context) => {
    const job = scratchCgroup(context).slurmJob(1);
    const batch = job.slurmTask("batch");
    const observer = new Observer({ cgroup: job.memoryDir });
    const files = [
      `write:100:${join(scratchFolder("/dev/shm"), "file")}`,
      `write:150:${join(scratchFolder(), "file")}`,
    ];
    await execute(job.slurmTask(0).enter([workload, ...files, "take:150"]));
    await job.child("step_0").remove();
    observer.mark("later");
    await (await holdIn(batch, observer, 50)).finish();
    expectNeeded(phaseOf(observer.summary(), "later"), 150);
  });
});
