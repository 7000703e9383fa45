import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { expectMiB, MiB } from "../../harness/figures.js";
import { needsCgroups, scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { HOLD, Observer } from "../../harness/holding.js";
import { execute, Running, runCommand, summarize, summaryIn } from "../../harness/process.js";
import { readAll } from "../../harness/recordings.js";

beforeEach(needsCgroups);

test("a child's kill is explained though the command exits 0, and its last seconds are recorded", async () => {
  const file = join(scratchFolder(), "run.jgr");
  const script = `jobgauge-mark grows; ${workload} take:150 spin:200 take:500; jobgauge-mark after; true`;
  const result = await execute(runCommand(["sh", "-c", script], "--memory-limit", "200M", "--record", file));
  const { postMortem } = summaryIn(result);
  expect(result.code).toBe(0);
  expect(postMortem).toMatchObject({
    cause: "oom-kill",
    phase: "grows",
    limit: { bytes: 200 * MiB, owner: "the command" },
  });
  expectMiB(postMortem?.memory.heapBytes, 200);
  expect(postMortem?.processes?.largest[0]?.name).toBe("workload");
  expect(postMortem?.processes?.largest[0]?.residentBytes).toBeGreaterThan(99 * MiB);
  // The climb is timed from a tenth of the way up.
  expectMiB((postMortem?.growth?.bytesPerSecond ?? 0) * (postMortem?.growth?.overSeconds ?? 0), 185, 0.08);
  expect(result.stderr).toMatch(/limit +200 MiB, on the command\n +memory +\d+ MiB heap.*only a lower bound/s);

  const { details, summary } = await readAll(file);
  expect(summary.postMortem).toEqual(postMortem);
  const seconds = details.flatMap((detail) => [...detail.seconds]);
  expect(seconds).toEqual(seconds.toSorted((a, b) => a - b));
  expect(seconds).toContain(postMortem?.atSeconds);
});

test("tmpfs files are told from the heap", async () => {
  const file = join(scratchFolder("/dev/shm"), "file");
  const { postMortem } = await summarize([workload, "take:40", `write:300:${file}`], "--memory-limit", "160M");
  expectMiB(postMortem?.memory.heapBytes, 40);
  expectMiB(postMortem?.memory.sharedBytes, 120);
});

test("kernel memory is told from both", async () => {
  const { postMortem } = await summarize([workload, "take:10", "tables:200"], "--memory-limit", "60M");
  expectMiB(postMortem?.memory.heapBytes, 10);
  expectMiB(postMortem?.memory.kernelBytes, 50);
});

test.for([
  ["step_0", "step 0 of job 7", 100],
  ["", "job 7", 160],
] as const)(
  "a limit on %j is that of %s, and only what it covers is counted",
  async ([limited, owner, limit], context) => {
    const job = scratchCgroup(context).slurmJob(7);
    const [batch, task] = [job.slurmTask("batch"), job.slurmTask(0)];
    job.limit(1000 * MiB);
    (limited === "" ? job : job.child(limited)).limit(limit * MiB);
    const observer = new Observer({ cgroup: job.memoryDir });
    await observer.sampled(new Running(batch.enter([workload, "take:60", ...HOLD])));
    observer.mark("step");
    await execute(task.enter([workload, "take:500"]));

    const { postMortem } = observer.summary();
    expect(postMortem?.limit).toEqual({ bytes: limit * MiB, cgroup: join(job.memoryDir, limited), owner });
    expectMiB(postMortem?.memory.heapBytes, limit);
  },
);

test("a task learns that the limit was its job's", async (context) => {
  const job = scratchCgroup(context).slurmJob(7);
  job.limit(80 * MiB);
  const task = job.slurmTask(0);
  const observer = new Observer({ cgroup: task.memoryDir });
  await execute(task.enter([workload, "take:500"]));
  expect(observer.summary().postMortem?.limit).toEqual({ bytes: 80 * MiB, cgroup: job.memoryDir, owner: "job 7" });
});

test("a run that only came close has none", async () => {
  expect((await summarize([workload, "take:95", "mark:held"], "--memory-limit", "100M")).postMortem).toBeNull();
});
