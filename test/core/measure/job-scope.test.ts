// A user with no rights, in cgroups laid out as the schedulers lay them out. test/slurm/ has the real Slurm.
import { describe, expect, type TestContext, test } from "vitest";
import { Cgroup, subfolders, version } from "../../harness/cgroups.js";
import { cpuOf, expectCpu, expectMiB, expectNeeded, MiB, phaseOf } from "../../harness/figures.js";
import { asNobody, NOBODY, needsRoot, publicInstallation, scratchCgroup } from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { execute, Running, summaryIn } from "../../harness/process.js";

function stage(context: TestContext) {
  needsRoot(context);
  const scratch = scratchCgroup(context);
  const { jobgauge, workload } = publicInstallation();
  const inside = (cgroup: Cgroup, words: string[], env: Record<string, string> = {}) =>
    new Running(cgroup.enter(asNobody([jobgauge, ...words])), { env: { ...process.env, ...env } });
  const run = (cgroup: Cgroup, steps: string[], env?: Record<string, string>) =>
    inside(cgroup, ["run", "--summary", "-", "--", workload, ...steps], env);
  return { scratch, workload, inside, run };
}

describe("in a Slurm job's script", () => {
  test("the job's steps are counted, and jobgauge itself is not", async (context) => {
    const { scratch, workload, run } = stage(context);
    const job = scratch.slurmJob(42, NOBODY);
    job.limit(1000 * MiB);
    const script = run(
      job.slurmTask("batch"),
      ["mark:step", ...HOLD, "mark:own", "take:50", "mark:spin", "spin:1000", "mark:end"],
      {
        SLURM_CPUS_ON_NODE: "4",
        SLURM_CPUS_PER_TASK: "4",
      },
    );
    await script.until("held");
    await execute(job.slurmTask(0).enter([workload, "take:200", "spin:100"]));
    const result = await script.finish();

    const summary = summaryIn(result);
    expect(summary).toMatchObject({
      job: { scheduler: "slurm", id: "42", user: "nobody" },
      source: { kind: `cgroup-v${version}`, scope: "job" },
      cpus: 4,
      memory: { limitBytes: 1000 * MiB },
      notes: [],
    });
    expectNeeded(phaseOf(summary, "step"), 200);
    expectNeeded(phaseOf(summary, "own"), 50);
    expectMiB(summary.memory.startNeededBytes, 0);
    expect(summary.memory.overheadBytes).toBeGreaterThan(4 * MiB);
    expectCpu(phaseOf(summary, "spin"), 1, 0.03);
    expect(summary.request.memoryBytes).toBeGreaterThan((200 * MiB + summary.memory.overheadBytes) * 1.2 - MiB);
    expect(result.stderr).toMatch(
      /request {2}--mem=\d+M --cpus-per-task=\d --time=00:0\d:00 {2}peak \+ .* for jobgauge \+ \d+% margin/,
    );
  });

  test("with --scope job, what the job held already is reported and not subtracted, and nothing of the job's is changed", async (context) => {
    const { scratch, workload, inside } = stage(context);
    const job = scratch.slurmJob(42, NOBODY);
    const batch = job.slurmTask("batch");
    await new Running(batch.enter([workload, "take:300", "free", "take:100", ...HOLD])).until("held");
    const watermark = () => job.read(version === 1 ? "memory.max_usage_in_bytes" : "memory.peak");
    const before = watermark();

    const words = ["run", "--scope", "job", "--summary", "-", "--", workload, "take:50", "mark:held"];
    const { memory } = summaryIn(await inside(batch, words).finish());
    expectMiB(memory.startNeededBytes, 100);
    expectMiB(memory.peakNeededBytes, 150);
    expect(memory.peakChargedBytes).toBeLessThan(250 * MiB);
    expect(memory.chargedExact).toBe(false);
    expect(watermark()).toBe(before);
    expect(subfolders(batch.memoryDir)).toEqual([]);
  });

  test("--memory-limit is warned of, since it needs a cgroup of its own", async (context) => {
    const { scratch, inside } = stage(context);
    const batch = scratch.slurmJob(42, NOBODY).slurmTask("batch");
    expect(await inside(batch, ["run", "--memory-limit", "1G", "--", "echo", "ran"]).finish()).toMatchObject({
      code: 0,
      stdout: "ran\n",
      stderr: expect.stringMatching(/memory limit needs the command scope.*permission denied/),
    });
  });

  test("doctor names the scope that run uses", async (context) => {
    const { scratch, inside } = stage(context);
    const job = scratch.slurmJob(42, NOBODY);
    const diagnose = async (cgroup: Cgroup) => JSON.parse((await inside(cgroup, ["doctor", "--json"]).finish()).stdout);
    expect(await diagnose(job.slurmTask("batch"))).toMatchObject({
      scope: "job",
      job: { id: "42" },
      offers: { oomKills: true },
    });
    expect(await diagnose(job.slurmTask(0))).toMatchObject({ scope: "task" });
  });
});

test("two tasks of one step, each under jobgauge run, report their own 100 MiB", async (context) => {
  const { scratch, run } = stage(context);
  const job = scratch.slurmJob(42, NOBODY);
  const env = { SLURM_MEM_PER_CPU: "500", SLURM_CPUS_ON_NODE: "2", SLURM_TASKS_PER_NODE: "2" };
  const ranks = [0, 1].map((rank) => run(job.slurmTask(0, rank), ["take:100", "mark:held", ...HOLD], env));
  for (const rank of ranks) await rank.until("held");
  for (const rank of ranks) {
    const result = await rank.finish();
    expect(summaryIn(result).source.scope).toBe("task");
    expectNeeded(summaryIn(result), 100);
    expect(result.stderr).toMatch(/--mem-per-cpu=1\d\dM --cpus-per-task=1 /);
  }
});

test.for([
  {
    path: "pbs_jobs.service/jobid/123[4].server",
    job: { scheduler: "pbs", id: "123[4].server" },
    request: /, and ncpus=1:mem=\d+mb for this node/,
  },
  {
    path: "torque/77.server",
    job: { scheduler: "torque", id: "77.server" },
    request: /, and \d+mb and ppn=1 for this node/,
  },
])("a $job.scheduler job is found, and the request is in its words", async ({ path, job, request }, context) => {
  const { scratch, run } = stage(context);
  const result = await run(scratch.child(path), ["take:100", "mark:held"], { NCPUS: "2" }).finish();
  expect(summaryIn(result)).toMatchObject({ job, source: { scope: "job" } });
  expectNeeded(summaryIn(result), 100);
  expect(result.stderr).toMatch(request);
});

test("a job whose environment has no start began with its oldest process", async (context) => {
  const { scratch, workload, run } = stage(context);
  const job = scratch.child("torque/77.server");
  await new Running(job.enter([workload, ...HOLD])).until("held");
  const after = Date.now();
  await execute([workload, "spin:500"]);
  const startedAt = Date.parse(summaryIn(await run(job, []).finish()).job?.startedAt ?? "");
  // The kernel keeps a process's start in hundredths of a second.
  expect(startedAt).toBeLessThan(after + 50);
  expect(startedAt).toBeGreaterThan(after - 60_000);
});

test("CPU time is known for a job that is only in the memory hierarchy", async (context) => {
  const { scratch, run } = stage(context);
  const memoryOnly = new Cgroup([scratch.slurmJob(42, NOBODY).slurmTask("batch").memoryDir]);
  const summary = summaryIn(await run(memoryOnly, ["mark:spin", "spin:1000", "mark:end"]).finish());
  expect(summary.source.scope).toBe("job");
  expectCpu(phaseOf(summary, "spin"), 1, 0.05);
  expect(cpuOf(phaseOf(summary, "end"))).toBeLessThan(0.2);
});

test("outside a job, a user with no rights gets the tree, and doctor says how to do better", async (context) => {
  const { scratch, run, inside } = stage(context);
  const cgroup = scratch.child("session");
  expect(summaryIn(await run(cgroup, []).finish()).source.scope).toBe("tree");
  const { stdout } = await inside(cgroup, ["doctor"]).finish();
  expect(stdout).toMatch(/no +command +cannot make a cgroup .*permission denied/);
  expect(stdout).toContain("would use the tree scope");
  expect(stdout).toContain(version === 1 ? "run as root" : "systemd-run --user --scope -p Delegate=yes");
});
