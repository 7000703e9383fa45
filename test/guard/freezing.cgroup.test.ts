import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { workload } from "../harness/build-workload.js";
import { version } from "../harness/cgroups.js";
import { GuardedNode, type JobOptions } from "../harness/guard.js";
import { execute } from "../harness/process.js";
import { jobSeries } from "../harness/scrape.js";
import { StandIns } from "../stand-ins/pbs/install.js";
import { fakeJob, fakeWorld } from "../stand-ins/pbs/world.js";

/** A pool of 1 MiB is as good as empty. */
async function starve(context: TestContext, job: JobOptions = {}, ...options: string[]) {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1M", ...options);
  return { node, agent, job: await node.job(agent, 1, job) };
}

test("with the pool empty a job waits, through a stray thaw too, and carries on when another's loan ends", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "100M");
  const [first, second] = [await node.job(agent, 1), await node.job(agent, 2, { limitMiB: 300 })];
  await first.take(220).until("held");
  const waiting = second.take(320);
  await agent.until(jobSeries("frozen", 2), 1);
  expect(second.isFrozen()).toBe(true);
  second.setFrozen(false);
  await expect.poll(() => second.isFrozen()).toBe(true);

  await first.cgroup.remove();
  expect(await waiting.finish()).toMatchObject({ code: 0, stdout: "held\n" });
  await second.cgroup.remove();
  const { job, oom } = await node.finished(2);
  expect(oom?.kills).toBe(0);
  expect(job?.loan?.frozenSeconds).toBeGreaterThan(0);
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(1);
});

test("when the wait runs out, a job that may be rerun is requeued once", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  await job.take(220).finish();
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(node.noted("told")).toEqual(["requeue 1"]);
});

test.for([
  ["openpbs", version === 1 ? "pbs_jobs.service/jobid/7.node01" : "pbs_jobs.service/jobs/7"],
  ["torque-6.1", "torque/7.node01"],
] as const)("so is a job of %s", async ([flavour, path], context) => {
  const node = new GuardedNode(context);
  const pbs = new StandIns(fakeWorld(flavour, [fakeJob(7, { state: "R" })]));
  const config = join(pbs.folder, "jobgauge.toml");
  writeFileSync(config, `[pbs]\nbin_dir = "${pbs.bin}"\n`);
  const agent = await node.start("--guard-pool", "1M", "--guard-max-wait", "100ms", "--config", config);
  const job = node.pbsJob(path);
  await agent.until("jobgauge_guard_jobs_freezable", 1);
  await execute(job.enter([workload, "take:220"]));
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(pbs.world.reruns).toMatchObject([{ id: "7.node01" }]);
});

test("one that may no longer be rerun is thawed, and meets its limit", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  node.describe(1, { rerunnable: false });
  expect((await job.take(220).finish()).signal).toBe("SIGKILL");
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(1);
  expect(node.noted("told")).toEqual([]);
});

test("a scheduler that refuses does not keep a job frozen", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  writeFileSync(join(node.slurmDir, "refuse"), "");
  expect((await job.take(220).finish()).signal).toBe("SIGKILL");
  await expect.poll(() => agent.process.stderr).toMatch(/presently disabled.*would not requeue it/s);
});

test("a job that spans nodes is never frozen", async (context) => {
  const { agent, job } = await starve(context, { nodes: 2 });
  expect((await job.take(220).finish()).signal).toBe("SIGKILL");
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(0);
});

test.for(["SIGKILL", "SIGTERM"] as const)("a frozen job can be ended with %s", async (signal, context) => {
  const { agent, job } = await starve(context);
  const running = job.take(220);
  await agent.until(jobSeries("frozen", 1), 1);
  running.child.kill(signal);
  expect((await running.finished).signal).toBe(signal);
});

test("on exit it thaws what it froze, and nothing else", async (context) => {
  const { node, agent, job } = await starve(context);
  const suspended = await node.job(agent, 2);
  await suspended.take(10).until("held");
  suspended.setFrozen(true);
  job.take(220);
  await agent.until(jobSeries("frozen", 1), 1);
  expect(await agent.stop()).toBe(0);
  expect([job.isFrozen(), suspended.isFrozen()]).toEqual([false, true]);
});

test.for(["--guard-thaw", "an agent with no guard", "a guard with room"])(
  "after kill -9, %s thaws",
  async (how, context) => {
    const { node, agent, job } = await starve(context);
    const suspended = await node.job(agent, 2);
    suspended.setFrozen(true);
    const running = job.take(220);
    await agent.until(jobSeries("frozen", 1), 1);
    await agent.stop("SIGKILL");
    expect(job.isFrozen()).toBe(true);

    const thawer = how === "--guard-thaw" ? await execute(node.command(how)) : null;
    if (!thawer) await node.start(...(how === "a guard with room" ? ["--guard-pool", "1G"] : []));
    expect(thawer?.code ?? 0).toBe(0);
    expect((await running.finish()).signal).toBe(how === "a guard with room" ? null : "SIGKILL");
    expect(suspended.isFrozen()).toBe(true);
  },
);
