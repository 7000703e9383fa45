import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workload } from "../../harness/build-workload.js";
import { version } from "../../harness/cgroups.js";
import { expectNeeded, MiB } from "../../harness/figures.js";
import { scratchFolder } from "../../harness/fixtures.js";
import { GuardedNode, growingTo } from "../../harness/guard.js";
import { execute, jobgauge, Running } from "../../harness/process.js";
import { jobMetrics } from "../../harness/scrape.js";
import { startSmtp } from "../../harness/smtp.js";

test("a job that outgrows its limit gets a loan, which shows in the metrics, its summary and a mail", async (context) => {
  const node = new GuardedNode(context);
  const { address, mails } = await startSmtp();
  const config = join(scratchFolder(), "jobgauge.toml");
  writeFileSync(config, `[guard]\npool = "1G"\n[mail]\nsmtp = "${address}"\ndomain = "example.org"\nfinger = false\n`);
  const agent = await node.start("--config", config);
  const job = await node.job(agent, 1);
  const modest = job.cgroup.child("step_1");
  modest.limit(50 * MiB);

  const running = job.take(260);
  await running.until("held");
  const lentBytes = (job.limitMiB() - 200) * MiB;
  expect(job.limitMiB(job.step)).toBe(job.limitMiB());
  expect(job.limitMiB(modest)).toBe(50);
  await agent.until(jobMetrics("memory_lent_bytes", 1), lentBytes);
  expect(await agent.of("memory_requested_bytes", 1)()).toBe(200 * MiB);
  expect((await running.finish()).code).toBe(0);

  await job.cgroup.remove();
  const summary = await node.finished(1);
  expectNeeded(summary, 260);
  expect(summary.job).toMatchObject({ requestedBytes: 200 * MiB, loan: { peakBytes: lentBytes, frozenSeconds: 0 } });
  expect((await execute([jobgauge, "jobs", "--state-dir", node.stateDir, "1"])).stdout).toContain("the node lent it");
  await agent.until("jobgauge_guard_lent_bytes", 0);
  await expect.poll(() => mails).toHaveLength(1);
  expect(mails[0]?.recipients).toEqual(["root@example.org"]);
  expect(mails[0]?.body).toContain(`Next time, ask for: --mem=${(summary.request.memoryBytes ?? 0) / MiB}M`);
});

test("file cache alone gets no loan, and growth that displaces it does", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1G");
  const job = await node.job(agent, 1);
  const file = join(scratchFolder(), "sparse");
  writeFileSync(file, "");
  truncateSync(file, 230 * MiB);
  const fill = async () => {
    await execute(job.task.enter(["sh", "-c", 'cat "$0" >/dev/null', file]));
    return agent.of("memory_charged_bytes", 1)();
  };
  await expect.poll(fill).toBeGreaterThan(190 * MiB);
  expect(job.limitMiB()).toBe(200);
  expect((await job.take(220).finish()).code).toBe(0);
});

test("a limit that the scheduler writes again ends the loan, and the job can have another", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1G");
  const job = await node.job(agent, 1);
  expect((await job.take(210).finish()).code).toBe(0);
  job.cgroup.limit(200 * MiB);
  await agent.until("jobgauge_guard_resets_total", 1);
  expect(await agent.value("jobgauge_guard_lent_bytes")).toBe(0);
  expect((await job.take(210).finish()).code).toBe(0);
});

test("a PBS job, which has no steps, gets a loan even while its server cannot be asked", async (context) => {
  const node = new GuardedNode(context);
  const agent = await node.start("--guard-pool", "1G");
  const job = node.pbsJob(version === 1 ? "pbs_jobs.service/jobid/7.server" : "pbs_jobs.service/jobs/7");
  await agent.until("jobgauge_guard_jobs", 1);
  const running = new Running(job.enter([workload, ...growingTo(220), "say:held", "wait"]));
  await running.until("held");
  await expect.poll(agent.of("memory_needed_bytes", version === 1 ? "7.server" : 7)).toBeGreaterThan(218 * MiB);
  expect((await running.finish()).code).toBe(0);
  await agent.until("jobgauge_guard_loans_total", 1);
  expect(await agent.value("jobgauge_guard_jobs_freezable")).toBe(0);
});
