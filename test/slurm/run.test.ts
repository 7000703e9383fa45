// Jobs of an ordinary user under a real Slurm. `npm run test:slurm` starts one on cgroup v1, and
// `npm run test:v2` on v2.
import { join } from "node:path";
import { expect, test } from "vitest";
import { cpuOf, expectJobNeeded, expectNeeded, MiB, phaseOf } from "../harness/figures.js";
import { isGuest } from "../harness/guest.js";
import { execute, jobgauge, summaryIn } from "../harness/process.js";
import { submit } from "../harness/slurm.js";

test("a script's own work and its steps are measured by phase", async () => {
  const job = await submit(
    `jobgauge run --summary summary.json -- bash -ec '
      workload mark:spike take:200 mark:rest
      jobgauge-mark steps
      srun -n 2 workload take:150 spin:1000
      jobgauge-mark spin
      srun -n 2 workload spin:2000
      jobgauge-mark cache
      workload cache:300:$PWD/file'`,
    "--mem=1000M",
    "--ntasks=2",
  );
  await job.ended();
  const summary = job.summary();
  expect(summary).toMatchObject({
    job: { scheduler: "slurm", id: job.id, user: "nobody" },
    source: { scope: "job" },
    exit: { code: 0 },
    cpus: 2,
    memory: { limitBytes: 1000 * MiB },
  });
  expectJobNeeded(phaseOf(summary, "spike"), 200);
  expectJobNeeded(phaseOf(summary, "steps"), 300);
  // Starting a step is the job's work too, and under emulation it takes seconds.
  expect(cpuOf(phaseOf(summary, "spin"))).toBeGreaterThanOrEqual(4 * 0.97);
  expect(cpuOf(phaseOf(summary, "spin"))).toBeLessThanOrEqual(4 * 1.03 + (isGuest ? 3.5 : 0));
  expect(phaseOf(summary, "cache").memory.peakChargedBytes).toBeGreaterThan(300 * MiB);
  expect(job.output()).toMatch(/request {2}--mem=\d+M /);
});

test("two tasks of 100 MiB, each under jobgauge run, report 100 each", async () => {
  const job = await submit(
    "srun jobgauge run --summary rank-%t.json -- workload take:100 spin:500",
    "--mem=1000M",
    "--ntasks=2",
  );
  await job.ended();
  for (const rank of [0, 1]) {
    expect(job.summary(`rank-${rank}.json`)).toMatchObject({ source: { scope: "task" }, cpus: 1 });
    expectNeeded(job.summary(`rank-${rank}.json`), 100);
  }
});

test("an OOM kill of the script's command is reported with the job's limit", async () => {
  const job = await submit("jobgauge run -- workload mark:grow take:600", "--mem=200M");
  await job.ended();
  expect(job.output()).toMatch(/^jobgauge: OUT OF MEMORY.*phase "grow", at a limit of 200 MiB.*--mem=400M/s);
});

test("an OOM kill in a step is reported with the step's limit, though the script succeeds", async () => {
  const script =
    "jobgauge run --summary summary.json -- bash -c 'jobgauge-mark step; srun --mem=100M workload take:600; true'";
  const job = await submit(script, "--mem=1000M");
  await job.ended();
  expect(job.summary()).toMatchObject({ exit: { code: 0 }, oom: { kills: 1, phase: "step", limitBytes: 100 * MiB } });
});

test("signals from scancel arrive once, whether sent to the script or to all of its processes", async () => {
  const job = await submit("exec jobgauge run --summary summary.json -- workload signals", "--mem=200M");
  await expect.poll(job.output).toContain("listening");
  for (const [signal, whom] of [
    ["40", "--batch"],
    ["41", "--full"],
    ["10", "--full"],
  ] as const) {
    await execute(["scancel", whom, `--signal=${signal}`, job.id]);
    await expect.poll(job.output).toContain(`signal ${signal}\n`);
  }
  await execute(["scancel", "--batch", "--signal=28", job.id]);
  await job.ended();
  expect(job.output().match(/signal \d+/g)).toEqual(["signal 40", "signal 41", "signal 10"]);
  expect(job.summary().exit?.code).toBe(0);
});

test("a job can be watched by its id, and a cancelled one still gets its table", async () => {
  // Slurm sends SIGTERM to the script's own process alone, and SIGKILL to the rest. Hence the exec.
  const job = await submit("exec jobgauge run -- bash -c 'workload take:120 say:up signals & sleep 600'", "--mem=500M");
  await expect.poll(job.output).toContain("listening");
  const watched = summaryIn(
    await execute([jobgauge, "watch", "--job", job.id, "--duration", "100ms", "--summary", "-"]),
  );
  expect(watched).toMatchObject({ job: { id: job.id, user: "nobody" }, cpus: 1, memory: { limitBytes: 500 * MiB } });
  expect(watched.memory.peakNeededBytes).toBeGreaterThan(120 * MiB);

  await execute(["scancel", job.id]);
  await expect.poll(job.output).toMatch(/killed by SIGTERM, Slurm job.*request/s);
});

test("the ranks of a step record a file each, and report merges them with the one that was killed", async () => {
  const job = await submit(
    `srun bash -c 'exec jobgauge run -q --record %j.%s-%t.jgr -- workload mark:solve take:$((50 + 900 * SLURM_PROCID)) spin:1000'`,
    "--mem=400M",
    "--ntasks=2",
  );
  await job.ended();
  const files = [0, 1].map((rank) => join(job.folder, `${job.id}.0-${rank}.jgr`));
  const { parts } = JSON.parse((await execute([jobgauge, "report", "--json", ...files])).stdout);
  expectNeeded(parts[0].summary, 50);
  expect(parts[1].summary.postMortem).toMatchObject({
    phase: "solve",
    limit: { bytes: 400 * MiB, owner: `job ${job.id}` },
  });
  expect((await execute([jobgauge, "report", ...files])).stdout).toContain(`2 parts of Slurm job ${job.id}`);
});
