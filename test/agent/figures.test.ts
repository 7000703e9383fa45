import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TestNode } from "../harness/agent.js";
import { workload } from "../harness/build-workload.js";
import { version } from "../harness/cgroups.js";
import { expectCpu, expectMiB, expectNeeded, MiB, phaseOf } from "../harness/figures.js";
import { scratchFolder } from "../harness/fixtures.js";
import { execute, jobgauge, Running } from "../harness/process.js";
import { jobMetrics, scrape } from "../harness/scrape.js";

test("a spike stays in the peak, and leaves the recent peak when the window has passed", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(1);
  job.limit(1000 * MiB);
  const task = job.slurmTask(0);
  const agent = await node.start("--recent-window", "2s");
  await agent.hold(1, task, 20);
  const spike = await agent.hold(1, task, 200);
  expectMiB(await agent.of("memory_needed_recent_peak_bytes", 1)(), 220);
  await spike.finish();
  await execute(task.enter([workload, `cache:300:${join(scratchFolder(), "file")}`]));
  await expect.poll(agent.of("memory_needed_recent_peak_bytes", 1), { interval: 100 }).toBeLessThan(30 * MiB);
  await expect.poll(agent.of("memory_charged_peak_bytes", 1)).toBeGreaterThan(320 * MiB);

  const metrics = await scrape(agent.url);
  expectMiB(metrics.get(jobMetrics("memory_needed_peak_bytes", 1)), 220);
  expectMiB(metrics.get(jobMetrics("memory_needed_bytes", 1)), 20);
  expect(metrics.get(jobMetrics("memory_limit_bytes", 1))).toBe(1000 * MiB);
});

test("steps are phases, a step's kill outlasts it, and the recording gives the summary", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start();
  const job = node.root.slurmJob(1);
  job.limit(1000 * MiB);
  for (const step of ["extern", "batch"]) job.slurmTask(step);
  await agent.follows(1);
  await agent.hold(1, job.slurmTask(0), 150);
  await job.child("step_0").remove();
  await expect.poll(agent.of("memory_needed_bytes", 1)).toBeLessThan(10 * MiB);

  job.child("step_1").limit(60 * MiB);
  await execute(job.slurmTask(1).enter([workload, "spin:100", "take:500"]));
  await agent.until(jobMetrics("oom_kills_total", 1), 1);
  await job.remove();

  const { overall, nodes, ...summary } = await node.finished(1);
  expect(summary.phases.map(({ name }) => name)).toEqual(["step batch", "step 0", "step 1"]);
  expectNeeded(phaseOf(summary, "step 0"), 150);
  expectNeeded(phaseOf(summary, "step 1"), 60);
  expect(summary).toMatchObject({ complete: true, oom: { kills: 1, phase: "step 1", limitBytes: 60 * MiB } });
  expect(summary.postMortem?.limit?.owner).toBe("step 1 of job 1");
  expect(overall).toMatchObject({ requestedBytes: 1000 * MiB, oomKills: 1 });
  expect(JSON.parse((await execute([jobgauge, "report", "--json", nodes[0]?.recording ?? ""])).stdout)).toEqual(
    summary,
  );
});

test("a job that was there first is counted from its own start", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(1);
  job.limit(100 * MiB);
  const task = job.slurmTask(0);
  await execute(task.enter([workload, "spin:1500", "take:500"]));
  const agent = await node.start();
  expect(await agent.of("oom_kills_total", 1)()).toBe(1);
  const usedSeconds =
    version === 1
      ? Number(readFileSync(`${job.dirs[1]}/cpuacct.usage`)) / 1e9
      : Number(/\d+/.exec(job.read("cpu.stat"))) / 1e6;
  await job.remove();

  const record = await node.finished(1);
  expectCpu(record, usedSeconds, 0.01);
  expect(record.wallSeconds).toBeGreaterThan(1.5);
  expectMiB(record.memory.peakChargedBytes, 100);
  expect(record).toMatchObject({
    overall: { partial: true },
    oom: { kills: 1, limitBytes: 100 * MiB },
    postMortem: null,
  });
  expect(record.notes.join()).toContain("first saw this job");
});

test("CPU time is counted though its cgroup is made after that of memory", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start();
  const parent = node.root.child("pbs_jobs.service/jobid");
  if (version === 2) parent.write("cgroup.subtree_control", "+memory");
  mkdirSync(join(parent.memoryDir, "1.server"));
  await agent.follows("1.server");
  await execute(parent.child("1.server").enter([workload, "spin:500"]));
  const cpu = async () => {
    const metrics = await scrape(agent.url);
    return ["user", "system"].reduce(
      (sum, mode) => sum + (metrics.get(`jobgauge_job_cpu_seconds_total{jobid="1.server",mode="${mode}"}`) ?? 0),
      0,
    );
  };
  await expect.poll(cpu, { interval: 100 }).toBeGreaterThan(0.45);
});

test("a finished job stays for a while with its last values, and then nothing of it is held", async (context) => {
  const node = new TestNode(context);
  const agent = await node.start("--linger", "3s");
  const before = await scrape(agent.url);
  const job = node.root.slurmJob(1);
  await agent.follows(1);
  await agent.hold(1, job.slurmTask(0), 80);
  await job.remove();
  await agent.until(jobMetrics("running", 1), 0);
  expectMiB(await agent.of("memory_needed_peak_bytes", 1)(), 80);

  await agent.until(jobMetrics("running", 1), undefined);
  expect([...(await scrape(agent.url)).keys()]).toEqual([...before.keys()]);
  const { stdout } = await execute(["find", `/proc/${agent.process.pid}/fd`, "-printf", "%l\\n"]);
  expect(stdout).toContain("socket:");
  expect(stdout).not.toContain("/sys/fs/cgroup");
});

test("each dialect has its exporter's series, and peaks of heap and shared memory from one instant", async (context) => {
  const node = new TestNode(context);
  const job = node.root.slurmJob(7);
  job.limit(500 * MiB);
  const task = job.slurmTask(0);
  const jobstats = await node.start("--dialect", "jobstats", "--dialect-peaks", "--recent-window", "1h");
  const treydock = await node.start("--dialect", "treydock", "--state-dir", `${node.stateDir}-2`);
  const shared = new Running(task.enter([workload, "share:120", "take:30", "say:held", "wait"]));
  await shared.until("held");
  await expect.poll(jobstats.of("memory_needed_bytes", 7), { interval: 50 }).toBeGreaterThan(149 * MiB);
  await shared.finish();
  for (const agent of [jobstats, treydock]) await expect.poll(agent.of("memory_needed_bytes", 7)).toBeLessThan(5 * MiB);
  await new Running(task.enter([workload, "take:100", "say:held", "wait"])).until("held");

  const peaks = await scrape(jobstats.url);
  const whole = '{jobid="7",step="",task=""}';
  expectMiB(peaks.get(`cgroup_memory_shmem_bytes${whole}`), 120);
  expectMiB(peaks.get(`cgroup_memory_rss_bytes${whole}`), 30);
  expect(peaks.get(`cgroup_memory_total_bytes${whole}`)).toBe(500 * MiB);

  const cgroup = `cgroup="${job.memoryDir.replace(/^\/sys\/fs\/cgroup(\/memory)?/, "")}"`;
  // Needed memory follows usage at once, and its parts follow a few milliseconds later.
  await expect.poll(() => treydock.value(`cgroup_memory_rss_bytes{${cgroup}}`)).toBeGreaterThan(99 * MiB);
  const instant = await scrape(treydock.url);
  expectMiB(instant.get(`cgroup_memory_rss_bytes{${cgroup}}`), 100);
  expectMiB(instant.get(`cgroup_memory_used_bytes{${cgroup}}`), 100);
  expect(instant.get(`cgroup_memory_fail_count{${cgroup}}`)).toBe(0);
  await expect.poll(() => treydock.value(`cgroup_cpu_total_seconds{${cgroup}}`)).toBeGreaterThan(0);
  await treydock.until(`cgroup_info{${cgroup},jobid="7",uid="0",username="root"}`, 1);
  await jobstats.until('cgroup_uid{jobid="7"}', 0);
});

test("a budget that is too small slows every job alike, and the metrics say so", async (context) => {
  const node = new TestNode(context);
  const ids = Array.from({ length: 40 }, (_, index) => index + 1);
  for (const id of ids) node.root.slurmJob(id);
  const agent = await node.start("--cpu-budget", "0.1%", "--pin", "0");
  await expect.poll(() => agent.value("jobgauge_agent_interval_stretch_ratio"), { interval: 200 }).toBeGreaterThan(2);
  const allMissed = async () => {
    const metrics = await scrape(agent.url);
    return Math.min(...ids.map((id) => metrics.get(jobMetrics("samples_missed_total", id)) ?? 0));
  };
  await expect.poll(allMissed, { interval: 200 }).toBeGreaterThan(20);

  // The threads that look at files come and go.
  const ofSampler = `grep -ls jobgauge-sample /proc/${agent.process.pid}/task/*/status | xargs cat`;
  expect((await execute(["sh", "-c", ofSampler])).stdout).toMatch(/^Cpus_allowed_list:\t0$/m);
});
