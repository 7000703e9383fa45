// The agent and the guard as a site runs them: from the shipped units, under systemd, beside Slurm.
import { appendFileSync, chownSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectFiled, jobsIn } from "../harness/agent.js";
import { expectJobNeeded, expectMiB, MiB, phaseOf } from "../harness/figures.js";
import { asNobody, NOBODY, scratchCgroup } from "../harness/fixtures.js";
import { DRAINED_POOL, drainPool, outgrowing } from "../harness/guard.js";
import { AgentService, inLoginSession } from "../harness/guest.js";
import { execute, jobgauge } from "../harness/process.js";
import { jobMetrics, scrapeCommand } from "../harness/scrape.js";
import { queueField, submit, submitGuarded } from "../harness/slurm.js";

test("the confined agent follows a job through kill -9, and files a record that only its owner can read", {
  timeout: 480_000,
}, async (context) => {
  const service = await AgentService.start(context);
  // Only the job's owner may read this, and it is in a folder that the unit protects.
  const settings = "/home/settings-of-nobody";
  writeFileSync(settings, "END=$SLURM_JOB_END_TIME", { mode: 0o600 });
  chownSync(settings, NOBODY, NOBODY);
  context.onTestFinished(() => rmSync(settings));
  const script = [
    `. ${settings}`,
    "mkfifo input; exec 3<>input",
    "srun workload take:200 say:held wait <&3",
    "srun workload take:600 say:alive",
    // The kernel kills again if its victim is slow to die, so its own count is what the record must have.
    "cat /sys/fs/cgroup$(sed 's,^0::,,; s,/step_.*,,' /proc/self/cgroup)/memory.events",
  ].join("\n");
  const job = await submit(script, "--mem=400M");
  await expect.poll(job.output).toContain("held");
  await expect.poll(service.of("memory_needed_bytes", job.id), { interval: 200 }).toBeGreaterThan(200 * MiB);
  expect(await service.of("memory_limit_bytes", job.id)()).toBe(400 * MiB);

  // An allocation in which nothing runs has only root's processes.
  const allocation = await execute(["runuser", "-u", "alice", "--", "salloc", "--no-shell", "--mem=100M", "--chdir=/"]);
  const [, idle = ""] = /Granted job allocation (\d+)/.exec(allocation.stderr) ?? [];
  await service.until(`jobgauge_job_info{jobid="${idle}",scheduler="slurm",user="alice"}`, 1);
  const idsSeenBy = async (...words: string[]) =>
    new Set((await execute([...words, ...scrapeCommand(service.url)])).stdout.match(/(?<=jobid=")\d+/g));
  expect(await idsSeenBy("runuser", "-u", "alice", "--")).toEqual(new Set([idle]));
  const asService = ["systemd-run", "--pipe", "--quiet", "--property=DynamicUser=yes"];
  expect(await idsSeenBy(...asService)).toEqual(new Set([idle, job.id]));
  await execute(["scancel", idle]);

  const timeVariable = async () => (await jobsIn(service.stateDir, job.id))[0]?.job?.timeVariable;
  await expect.poll(timeVariable, { interval: 500 }).toBe("SLURM_JOB_END_TIME");

  await service.systemctl("kill", "--signal=KILL");
  await expect.poll(() => service.property("NRestarts"), { interval: 200 }).toBe("1");
  await service.serving();
  await service.follows(job.id);
  writeFileSync(join(job.folder, "input"), "\n");
  await job.ended();

  const oomKills = Number(/^oom_kill (\d+)/m.exec(job.output())?.[1]);
  expect(oomKills).toBeGreaterThan(0);
  const record = await expectFiled(service.stateDir, job.id);
  expect(record).toMatchObject({
    source: { kind: "cgroup-v2" },
    overall: { user: "nobody", name: "job.sh", requestedBytes: 400 * MiB, oomKills },
    postMortem: { phase: "step 1", limit: { bytes: 400 * MiB } },
  });
  expect(record.job?.state).not.toBeNull();
  expectJobNeeded(phaseOf(record, "step 0"), 200);
  expectMiB(await service.of("memory_needed_peak_bytes", job.id)(), 400);
  expect(await execute(asNobody([jobgauge, "jobs", job.id]))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("OUT OF MEMORY"),
  });
  expect(await execute(inLoginSession(`jobgauge jobs ${job.id}`))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("only for its owner and root"),
  });

  // A running agent could put a part of the folder back before the rest has gone.
  await service.systemctl("kill", "--signal=STOP");
  rmSync(service.stateDir, { recursive: true });
  await service.systemctl("kill", "--signal=CONT");
  await expect.poll(() => service.property("NRestarts"), { interval: 200 }).toBe("2");
  await service.serving();
  expect(await service.value("jobgauge_agent_history_dropped_total")).toBe(1);

  await service.systemctl("stop");
  expect(await service.property("Result")).toBe("success");
  expect(await service.journal()).not.toMatch(/EPERM|EACCES|EROFS|not permitted|denied|read-only/i);

  appendFileSync("/etc/jobgauge.toml", '[guard]\npool = "1G"\n');
  await service.systemctl("start");
  await expect
    .poll(() => service.journal(), { interval: 500 })
    .toMatch(/guard cannot write to the cgroups.*guard\.conf/);
});

test("with the drop-in, the guard lends to a script and to a step that outgrow the job's limit", async (context) => {
  const service = await AgentService.start(context, 'pool = "1G"');
  // The last step starts while the job is within the margin of its request, so the loan is made again between Slurm's writes.
  const script = `${outgrowing(400)} say:script
    srun ${outgrowing(420)} say:step
    coproc workload take:236 say:held wait
    read -r <&"\${COPROC[0]}"
    srun --overlap true
    cd /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_$SLURM_JOB_ID
    [ $(<memory.high) = $(<memory.max) ] && [ $(<memory.high) -gt ${300 * MiB} ] && echo lent`;
  const job = await submitGuarded(service, script);
  for (const word of ["script", "step"]) await expect.poll(job.output, { interval: 200 }).toContain(word);
  await job.ended();
  expect(job.output()).toBe("script\nstep\nlent\n");
  expect(await service.value("jobgauge_guard_resets_total")).toBe(2);
  expect(await expectFiled(service.stateDir, job.id)).toMatchObject({
    overall: { oomKills: 0 },
    job: { loan: { requestedBytes: 300 * MiB, frozenSeconds: 0 } },
  });
});

test("after kill -9 of the guard, the drop-in thaws the job that it had frozen", async (context) => {
  const service = await AgentService.start(context, `pool = "${DRAINED_POOL}"`);
  await drainPool(service, scratchCgroup(context));
  const job = await submitGuarded(service, `exec ${outgrowing(400)} say:grown`);
  await service.until(jobMetrics("frozen", job.id), 1);
  // The next agent would thaw the job too, and so hide a drop-in that does not.
  await service.keepFromRestarting();
  await service.systemctl("kill", "--kill-whom=main", "--signal=KILL");
  await job.ended();
  expect(await queueField(job.id, "State")).toBe("OUT_OF_MEMORY");
  expect(await service.property("NRestarts")).toBe("0");
});

test("the confined guard has Slurm requeue a job with more memory, and mails its owner through exim", async (context) => {
  const service = await AgentService.start(context, 'pool = "1M"');
  // The job stops between the guard's margin and its limit, so a guard that waits for an emulated CPU still comes first.
  const job = await submitGuarded(service, "mkfifo input; workload take:275 wait <>input", "--requeue");
  await service.until("jobgauge_guard_requeues_total", 1);
  await expect.poll(() => queueField(job.id, "State"), { interval: 200 }).toBe("PENDING");
  expect(await queueField(job.id, "MinMemory")).toBe("600M");
  await expect.poll(() => queueField(job.id, "Comment:0"), { interval: 200 }).toContain("now asks for 600 MiB");
  const delivered = () => readdirSync("/var/mail").map((name) => readFileSync(join("/var/mail", name), "utf8"));
  await expect.poll(() => delivered().join(), { interval: 200 }).toContain(`Subject: Job ${job.id} was requeued`);
  await execute(["scancel", job.id]);
});
