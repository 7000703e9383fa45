import { chownSync, existsSync, readdirSync, renameSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Agent, jobsIn, TestNode } from "../harness/agent.js";
import { dirsOfProcess } from "../harness/cgroups.js";
import { expectNeeded } from "../harness/figures.js";
import { asNobody, NOBODY, needsRoot } from "../harness/fixtures.js";
import { Running } from "../harness/process.js";
import { jobMetrics, scrape } from "../harness/scrape.js";

const LAYOUTS = [
  ["slurm/uid_65534/job_1", "step_0/task_0", "1", "slurm"],
  ["slurm_node1/uid_65534/job_2", "step_batch", "2", "slurm"],
  ["system.slice/slurmstepd.scope/job_3", "step_0/user/task_0", "3", "slurm"],
  ["system.slice/node1_slurmstepd.scope/s5K1KKYAYG5D00", "step_0/user/task_0", "s5K1KKYAYG5D00", "slurm"],
  ["pbs_jobs.service/jobid/123[4].node01", "", "123[4].node01", "pbs"],
  ["pbs_jobs.service/jobs/124.5", "", "124[5]", "pbs"],
  ["torque/125.node01", "R0.t0", "125.node01", "torque"],
] as const;

const runningIds = async (agent: Agent): Promise<string[]> =>
  [...(await scrape(agent.url))]
    .flatMap(([series, value]) => (value === 1 && /^jobgauge_job_running\{jobid="(.*)"/.exec(series)?.[1]) || [])
    .toSorted();

test.for(["before", "after"])(
  "jobs of every layout that start %s the agent are found, with their owner",
  async (when, context) => {
    needsRoot(context);
    const node = new TestNode(context);
    // With no search after the first, only inotify can find them.
    const early = when === "after" ? await node.start("--rescan", "1h") : undefined;
    for (const [job, task] of LAYOUTS) {
      const sleeper = new Running(node.root.child(join(job, task)).enter(asNobody(["sh", "-c", "echo in; exec cat"])));
      await sleeper.until("in\n");
    }
    const agent = early ?? (await node.start());
    for (const [, , id, scheduler] of LAYOUTS) {
      await agent.until(`jobgauge_job_info{jobid="${id}",scheduler="${scheduler}",user="nobody"}`, 1);
    }
    expect(await agent.value("jobgauge_agent_jobs")).toBe(LAYOUTS.length);
    expect(agent.process.stderr.includes("nothing can match")).toBe(when === "after");
  },
);

test("a cgroup that PBS renames as an orphan is the end of its job, and no new one", async (context) => {
  const node = new TestNode(context);
  const job = node.root.child("pbs_jobs.service/jobid/7.head");
  const [dir = ""] = job.dirs;
  context.skip(!existsSync(join(dir, "tasks")), "only cgroup v1 can rename a cgroup");
  const agent = await node.start();
  await agent.hold("7.head", job, 50);
  renameSync(dir, `${dir}.orphan`);
  onTestFinished(() => renameSync(`${dir}.orphan`, dir));
  expectNeeded(await node.finished("7.head"), 50);
  node.root.child("pbs_jobs.service/jobid/8.head");
  await expect.poll(() => runningIds(agent)).toEqual(["8.head"]);
});

test("patterns find services and containers, and do not swallow Slurm", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start("--pattern", "/**/system.slice/*.scope", "--pattern", "/**/solver@?.service");
  const paths = [
    "docker-1f.scope/inner.scope",
    "other.service",
    "slurmstepd.scope/job_9",
    "a/b/solver@1.service",
    'we"ird\\.scope',
  ];
  for (const path of paths) node.root.child(`system.slice/${path}`);
  await expect.poll(() => runningIds(agent)).toEqual(["9", "docker-1f.scope", "solver@1.service", "we_ird_.scope"]);
});

test("a user cannot make up a job in a cgroup of their own, or inside their job", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  const delegated = node.root.child("user.slice/user@65534.service");
  chownSync(delegated.memoryDir, NOBODY, NOBODY);
  delegated.child("slurm/uid_0/job_666");
  node.root.slurmJob(1).child("step_0/slurm/uid_0/job_667");
  expect(await runningIds(await node.start())).toEqual(["1"]);
});

test("two jobs with one id get a label each, and a requeued job gets a record for each run", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start();
  for (const mebibytes of [100, 30]) {
    const job = node.root.slurmJob(5);
    await agent.follows(5);
    await agent.hold(5, job.slurmTask(0), mebibytes);
    await job.remove();
    await agent.until(jobMetrics("running", 5), 0);
  }
  await expect
    .poll(async () => (await jobsIn(node.stateDir, "5")).map(({ overall }) => overall.running))
    .toEqual([false, false]);
  for (const [index, run] of (await jobsIn(node.stateDir, "5")).entries()) expectNeeded(run, index === 0 ? 100 : 30);

  for (const path of ["slurm_a/uid_0/job_6", "slurm_b/uid_0/job_6"]) node.root.child(path);
  await expect.poll(() => runningIds(agent)).toEqual(["6", "6~2"]);
});

test("a job whose cgroup Slurm leaves behind is filed once, and a requeue into it is another run", async (context) => {
  const node = new TestNode(context);
  const [left, busy] = [node.root.slurmJob(5), node.root.slurmJob(6)];
  const idle = node.root.child("torque/7.node01");
  const earlier = new Date(Date.now() - 120_000);
  for (const job of [left, busy, idle]) utimesSync(job.memoryDir, earlier, earlier);
  const first = await node.start("--rescan", "100ms");
  await first.hold(6, busy.slurmTask(0), 10);
  for (const holder of [await first.hold("7.node01", idle, 10), await first.hold(5, left.slurmTask(0), 100)]) {
    holder.child.stdin?.end();
    await holder.finished;
  }
  expectNeeded(await node.finished(5), 100);
  expect(await runningIds(first)).toEqual(["6", "7.node01"]);
  await first.stop();

  const second = await node.start("--rescan", "100ms");
  expect(await runningIds(second)).toEqual(["6", "7.node01"]);
  await second.hold(5, left.slurmTask(0), 30);
  await left.remove();
  await expect
    .poll(async () => (await jobsIn(node.stateDir, "5")).map(({ overall }) => overall.running))
    .toEqual([false, false]);
  const runs = await jobsIn(node.stateDir, "5");
  for (const [index, run] of runs.entries()) expectNeeded(run, index === 0 ? 100 : 30);
  expect(Date.parse(runs[1].startedAt)).toBeGreaterThan(earlier.getTime() + 60_000);
});

test("without inotify it says so, and finds jobs and steps by searching", async (context) => {
  needsRoot(context);
  const node = new TestNode(context);
  // This limit is that of a new user namespace, and of nothing outside it.
  const script = 'echo 0 >/proc/sys/user/max_inotify_watches && exec "$@"';
  const agent = await new Agent(["unshare", "--map-root-user", "sh", "-c", script, "sh", ...node.command()]).ready();
  const job = node.root.slurmJob(1);
  await agent.follows(1);
  job.slurmTask(3);
  await expect.poll(async () => (await jobsIn(node.stateDir, "1"))[0]?.phases).toMatchObject([{ name: "step 3" }]);
  expect(await agent.value("jobgauge_agent_inotify_up")).toBe(0);
  expect(agent.process.stderr).toContain("inotify cannot be had");
});

test("it changes nothing in a job's cgroup", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(1);
  const task = job.slurmTask(0);
  const listing = () => readdirSync(dirname(job.memoryDir), { recursive: true, encoding: "utf8" });
  const before = listing();
  const agent = await node.start();
  const holder = await agent.hold(1, task, 100);
  expect(dirsOfProcess(holder.pid)).toEqual(task.dirs);
  await holder.finish();
  await job.child("step_1").remove();
  await agent.stop();
  expect(listing()).toEqual(before);
  const watermark = before.includes("job_1/memory.peak") ? "memory.peak" : "memory.max_usage_in_bytes";
  expect(Number(job.read(watermark))).toBeGreaterThan(100 * 2 ** 20);
});
