// What the guard decides, where the version of cgroups makes no difference.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { MiB } from "../../harness/figures.js";
import { GuardedNode, growingTo, starve } from "../../harness/guard.js";
import { execute } from "../../harness/process.js";
import { jobMetrics } from "../../harness/scrape.js";
import { StandIns } from "../../stand-ins/pbs/install.js";
import { fakeJob, fakeWorld } from "../../stand-ins/pbs/world.js";

test.for([
  ["openpbs", "pbs_jobs.service/jobs/7"],
  ["torque-6.1", "torque/7.node01"],
] as const)(
  "a job of %s that the pool cannot save is requeued with a larger request",
  async ([flavour, path], context) => {
    const node = new GuardedNode(context);
    const pbs = new StandIns(fakeWorld(flavour, [fakeJob(7, { state: "R", memKb: 200 * 1024 })]));
    const config = join(pbs.folder, "jobgauge.toml");
    writeFileSync(config, `[pbs]\nbin_dir = "${pbs.bin}"\n`);
    const agent = await node.start("--guard-pool", "1M", "--config", config);
    const job = node.pbsJob(path);
    await agent.until("jobgauge_guard_jobs_freezable", 1);
    await execute(job.enter([workload, ...growingTo(220)]));
    await agent.until("jobgauge_guard_requeues_total", 1);
    expect(pbs.world.reruns).toMatchObject([{ id: "7.node01" }]);
    expect(pbs.world.jobs).toMatchObject([{ memKb: 400 * 1024, holds: "" }]);
  },
);

/** The requests to scontrol, without the comments. */
const changesIn = ({ slurm }: GuardedNode) => slurm.noted("told").filter((line) => !line.includes(" Comment="));

test.for([
  ["may no longer be rerun", { Requeue: 0 }, ""],
  ["has been requeued before", { RestartCnt: 1 }, ""],
  ["may ask for no more", {}, "PartitionName=main MaxMemPerNode=200\n"],
] as const)(
  "a job that the pool cannot save, and that %s, meets its limit at once",
  async ([, fields, partition], context) => {
    const node = new GuardedNode(context);
    const agent = await node.start("--guard-pool", "1M", "--guard-max-wait", "1h");
    const job = await node.job(agent, 1);
    node.slurm.describe(1, { ...fields, Comment: "mine" });
    node.slurm.write("partition", partition);
    expect((await job.take(220).finish()).signal).toBe("SIGKILL");
    await expect
      .poll(() => node.slurm.noted("told"))
      .toEqual([expect.stringMatching(/Comment=mine; jobgauge: released .* no wait would/)]);
    await expect.poll(() => node.slurm.noted("mailed").join("\n")).toContain("To: <root>");
  },
);

test("of two jobs that wait for each other's loans, one gives way and the other finishes", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start(
    "--guard-pool",
    "140M",
    "--guard-max-wait",
    "1h",
    "--config",
    node.configWith('increment = "40M"'),
  );
  const jobs = [await node.job(agent, 1), await node.job(agent, 2)];
  for (const job of jobs) await job.take(190).until("held");
  const runs = jobs.map((job) => job.run("creep:90").finished);
  await agent.until("jobgauge_guard_requeues_total", 1);
  const requeued = Number(changesIn(node)[0]?.split(" ")[1]) - 1;
  await jobs[requeued]?.cgroup.remove();
  expect((await runs[1 - requeued])?.code).toBe(0);
  expect(await agent.value("jobgauge_guard_requeues_total")).toBe(1);
});

test("a requeue that a crash cut off gets its larger request from the next guard", async (context) => {
  const node = new GuardedNode(context);
  await (await node.start("--guard-pool", "1M")).stop();
  const journal = join(node.guardDir, "guard.json");
  const requeue = { scheduler: "slurm", id: "1", toBytes: 400 * MiB, run: 0, wasHeld: false };
  writeFileSync(
    journal,
    readFileSync(journal, "utf8").replace('"requeues":[]', `"requeues":[${JSON.stringify(requeue)}]`),
  );
  node.slurm.describe(1, { State: "PENDING", RestartCnt: 1 });
  await node.start("--guard-pool", "1M");
  await expect.poll(() => changesIn(node)).toEqual(["update JobId=1 MinMemoryNode=400"]);
  await expect.poll(() => readFileSync(journal, "utf8")).toContain('"requeues":[]');
});

test("page tables count towards a loan", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1G");
  const job = await node.job(agent, 1);
  await job.run("take:100", "tables:70", "say:held", "wait").until("held");
  await expect.poll(() => job.limitMiB()).toBeGreaterThan(200);
});

test("a scheduler that refuses does not keep a job frozen", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  node.slurm.write("refuse");
  expect((await job.take(220).finish()).signal).toBe("SIGKILL");
  await expect.poll(() => agent.process.stderr).toMatch(/presently disabled.*would not requeue it/s);
});

test("a job that spans nodes is never frozen", async (context) => {
  const { agent, job } = await starve(context, { fields: { NumNodes: 2 } });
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
  await expect.poll(() => agent.process.stderr).toMatch(/guard \(dry run\): job 1: 1.00 MiB is on loan.*requeued/s);
  expect([job.limitMiB(), job.isFrozen(), node.slurm.noted("told")]).toEqual([200, false, []]);
});

test("when the wait runs out, a job that may be rerun is requeued with a larger request", async (context) => {
  const { node, agent, job } = await starve(context, {}, "--guard-max-wait", "100ms");
  await job.take(220).finish();
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(changesIn(node)).toEqual(["requeue 1", "update JobId=1 MinMemoryNode=400"]);
  await expect
    .poll(() => node.slurm.noted("told").at(-1))
    .toMatch(/Comment=jobgauge: requeued .* wait of .* is over, so it now asks for 400 MiB/);
});
