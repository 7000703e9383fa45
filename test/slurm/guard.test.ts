// The guard beside a real Slurm.
import { expect, test } from "vitest";
import { jobsIn, startGuard } from "../harness/agent.js";
import { MiB } from "../harness/figures.js";
import { scratchCgroup } from "../harness/fixtures.js";
import { DRAINED_POOL, drainPool, outgrowing } from "../harness/guard.js";
import { execute } from "../harness/process.js";
import { jobMetrics } from "../harness/scrape.js";
import { queueField, restartNow, submit, submitGuarded } from "../harness/slurm.js";

test("the script and each step outgrow the job's limit and finish, though Slurm sets it back in between", async () => {
  const { agent, stateDir } = await startGuard("--guard-pool", "1G");
  const script = `${outgrowing(400)} say:script\nsrun ${outgrowing(420)} say:first\nsrun ${outgrowing(440)} say:second`;
  const job = await submit(script, "--mem=300M");
  await job.ended();
  expect(job.output()).toBe("script\nfirst\nsecond\n");
  expect(await agent.value("jobgauge_guard_resets_total")).toBe(2);
  await expect
    .poll(async () => (await jobsIn(stateDir, job.id))[0])
    .toMatchObject({ overall: { running: false, requestedBytes: 300 * MiB, oomKills: 0 }, job: { loan: {} } });
});

test("a frozen job says why in its comment, and can be cancelled", async (context) => {
  const { agent } = await startGuard("--guard-pool", DRAINED_POOL);
  await drainPool(agent, scratchCgroup(context));
  const job = await submitGuarded(agent, `srun ${outgrowing(400)} say:grown`, "--comment=mine");
  await agent.until(jobMetrics("frozen", job.id), 1);
  await expect
    .poll(() => queueField(job.id, "Comment:0"), { interval: 100 })
    .toMatch(/^mine; jobgauge: frozen for memory: it uses/);
  await execute(["scancel", job.id]);
  await job.ended();
  expect(await queueField(job.id, "State")).toBe("CANCELLED");
});

test("Slurm requeues a job that the pool cannot save with twice the memory, and of an array only that element", async () => {
  const { agent } = await startGuard("--guard-pool", "1M");
  const script = `if [ "$SLURM_ARRAY_TASK_ID" = 1 ]; then ${outgrowing(400)}; fi`;
  const job = await submitGuarded(agent, script, "--array=0-1%1", "--requeue");
  await agent.until("jobgauge_guard_requeues_total", 1);
  expect(await queueField(`${job.id}_1`, "MinMemory")).toBe("600M");
  await expect.poll(() => queueField(`${job.id}_1`, "State"), { interval: 100 }).toBe("PENDING");
  expect(await queueField(`${job.id}_0`, "State")).toBe("COMPLETED");
  await restartNow(`${job.id}_1`);
  await job.ended();
  expect(await queueField(`${job.id}_1`, "State")).toBe("COMPLETED");
});

test("a job submitted with --no-requeue is thawed, and meets its limit", async () => {
  const { agent } = await startGuard("--guard-pool", "1M");
  const job = await submitGuarded(agent, outgrowing(400), "--no-requeue");
  await job.ended();
  expect(await queueField(job.id, "State")).toBe("OUT_OF_MEMORY");
  expect(await agent.value("jobgauge_guard_freezes_total")).toBe(1);
});
