// What the guard decides, where the version of cgroups makes no difference.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { MiB } from "../../harness/figures.js";
import { GuardedNode, starve } from "../../harness/guard.js";
import { execute } from "../../harness/process.js";
import { jobMetrics } from "../../harness/scrape.js";
import { StandIns } from "../../stand-ins/pbs/install.js";
import { fakeJob, fakeWorld } from "../../stand-ins/pbs/world.js";

test.for([
  ["openpbs", "pbs_jobs.service/jobs/7"],
  ["torque-6.1", "torque/7.node01"],
] as const)("when the wait runs out, a job of %s is requeued", async ([flavour, path], context) => {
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

test("a job that may no longer be rerun is thawed, and meets its limit", async (context) => {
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

test("at its ceiling a job is neither lent more nor frozen", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1G", "--guard-ceiling", "120%");
  const job = await node.job(agent, 1);
  expect((await job.take(260).finish()).signal).toBe("SIGKILL");
  expect(job.limitMiB()).toBe(240);
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(0);
});

test("after kill -9, the next guard counts the loans that are out", async (context) => {
  const node = new GuardedNode(context);
  const before = await node.start("--guard-pool", "100M");
  const first = await node.job(before, 1);
  await first.take(220).until("held");
  await before.stop("SIGKILL");

  const agent = await node.start("--guard-pool", "100M");
  expect(await agent.value("jobgauge_guard_lent_bytes")).toBe(100 * MiB);
  expect(await agent.of("memory_requested_bytes", 1)()).toBe(200 * MiB);
  const second = await node.job(agent, 2);
  second.take(220);
  await agent.until(jobMetrics("frozen", 2), 1);
  expect(second.limitMiB()).toBe(200);
});

test("a dry run says what it would do, and changes nothing", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1M", "--guard-dry-run", "--guard-max-wait", "100ms");
  const job = await node.job(agent, 1);
  await job.take(190).until("held");
  await expect
    .poll(() => agent.process.stderr)
    .toMatch(/guard \(dry run\): job 1: 1.00 MiB is on loan.*frozen.*requeued/s);
  expect([job.limitMiB(), job.isFrozen(), node.noted("told")]).toEqual([200, false, []]);
});

test("when the wait runs out, a job that may be rerun is requeued once", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  await job.take(220).finish();
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(node.noted("told")).toEqual(["requeue 1"]);
});
