import { appendFileSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jobsIn, TestNode } from "../harness/agent.js";
import { workload } from "../harness/build-workload.js";
import { expectMiB, expectNeeded, MiB, phaseOf } from "../harness/figures.js";
import { execute } from "../harness/process.js";
import { readAll } from "../harness/recordings.js";
import { jobMetrics } from "../harness/scrape.js";

test.for(["SIGTERM", "SIGKILL"] as const)(
  "after %s it carries on with a job, and keeps its peak and its kill",
  async (signal, context) => {
    const node = new TestNode(context);
    const job = node.root.slurmJob(1);
    const batch = job.slurmTask("batch");
    const first = await node.start();
    await first.hold(1, job.slurmTask(0), 200);
    job.child("step_1").limit(30 * MiB);
    await execute(job.slurmTask(1).enter([workload, "spin:100", "take:100"]));
    await first.until(jobMetrics("oom_kills_total", 1), 1);
    for (const step of ["step_0", "step_1"]) await job.child(step).remove();
    await expect.poll(async () => (await jobsIn(node.stateDir, "1"))[0]?.oom?.kills).toBe(1);
    const startedAt = await first.of("start_time_seconds", 1)();
    expect(await first.stop(signal)).toBe(signal === "SIGTERM" ? 0 : null);

    // Each recording gets half a block, as a write that was cut short would leave it.
    const running = join(node.stateDir, hostname(), "running");
    for (const name of readdirSync(running)) appendFileSync(join(running, name), Buffer.from([0xff, 0x4a, 2, 99]));
    const second = await node.start();
    expectMiB(await second.of("memory_needed_peak_bytes", 1)(), 230);
    expect(await second.of("oom_kills_total", 1)()).toBe(1);
    expect(await second.of("start_time_seconds", 1)()).toBe(startedAt);
    await second.hold(1, batch, 10);
    await second.hold(1, job.slurmTask(2), 50);
    await job.remove();

    const { overall: _, nodes, ...summary } = await node.finished(1);
    expect(summary.phases.map(({ name }) => name)).toEqual(["step batch", "step 0", "step 1", "step 2"]);
    expectNeeded(phaseOf(summary, "step batch"), 230);
    expectNeeded(phaseOf(summary, "step 2"), 60);
    expect(summary).toMatchObject({
      complete: true,
      oom: { kills: 1, phase: "step 1" },
      postMortem: { cause: "oom-kill" },
    });
    expect(summary.notes.join()).toContain("restarted");
    expect(await readAll(nodes[0]?.recording ?? "")).toMatchObject({ summary, warnings: [] });
    expect(readdirSync(running)).toEqual([]);
  },
);

test("a job that ends while the agent is down keeps the peak that was served, and is marked incomplete", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(1);
  const first = await node.start();
  await first.hold(1, job.slurmTask(0), 120);
  await expect
    .poll(async () => (await jobsIn(node.stateDir, "1"))[0]?.memory.peakNeededBytes)
    .toBeGreaterThan(117 * MiB);
  await first.stop("SIGKILL");
  await job.remove();
  // A new job at the same path is not the old one.
  node.root.slurmJob(1);
  const second = await node.start();

  const { overall, nodes, ...summary } = await node.finished(1);
  expectNeeded(summary, 120);
  expect(summary).toMatchObject({
    complete: false,
    notes: expect.arrayContaining([expect.stringContaining("not running")]),
  });
  expect(overall.partial).toBe(true);
  expect((await readAll(nodes[0]?.recording ?? "")).summary).toEqual(summary);
  expectMiB(await second.of("memory_needed_peak_bytes", 1)(), 0);
});

test("what it cannot make sense of is kept, and stops nothing", async (context) => {
  const node = new TestNode(context);
  const hostDir = join(node.stateDir, hostname());
  mkdirSync(join(hostDir, "running"), { recursive: true });
  writeFileSync(join(hostDir, "running", "1+20260131T093000.000Z+0-1.jgr"), "noise", { mode: 0o600 });
  node.root.slurmJob(2);
  await (await node.start()).follows(2);
  expect(readdirSync(hostDir, { recursive: true }).filter((path) => /^\d{4}-.*\/1\+/.test(String(path)))).toHaveLength(
    1,
  );
});

test("a second agent on the same host's folder, or the same port, is refused", async (context) => {
  const node = new TestNode(context);
  const first = await node.start();
  expect(await execute(node.command())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another agent is using"),
  });
  const clash = await execute(node.command("--state-dir", `${node.stateDir}-2`, "--listen", new URL(first.url).host));
  expect(clash).toMatchObject({ code: 1, stderr: expect.stringContaining("address already in use") });
});

test.for([
  ["a", "b"],
  ["b", "a"],
])("a job in %s keeps its id after a restart, and a new one of that name in %s gets another", async (dirs, context) => {
  const node = new TestNode(context);
  const first = await node.start("--pattern", "/**/web");
  node.root.child(`${dirs[0]}/web`);
  await first.follows("web");
  const startedAt = await first.of("start_time_seconds", "web")();
  await first.stop("SIGTERM");
  node.root.child(`${dirs[1]}/web`);

  const second = await node.start("--pattern", "/**/web");
  expect(await second.of("running", "web~2")()).toBe(1);
  expect(await second.of("start_time_seconds", "web")()).toBe(startedAt);
});

test("two running jobs that were stored under one id get a label each", async (context) => {
  const node = new TestNode(context);
  for (const dir of ["a", "b"]) node.root.child(`${dir}/web`);
  await (await node.start("--pattern", "/**/web")).stop("SIGTERM");
  const running = join(node.stateDir, hostname(), "running");
  for (const name of readdirSync(running)) renameSync(join(running, name), join(running, name.replace("~2", "")));

  const second = await node.start("--pattern", "/**/web");
  for (const id of ["web", "web~2"]) expect(await second.of("running", id)()).toBe(1);
});
