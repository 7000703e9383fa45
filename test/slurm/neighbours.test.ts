// Whose memory it is, under a real Slurm.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { watch } from "../../src/api/index.js";
import { cpuOf, expectJobMiB, expectJobNeeded, MiB } from "../harness/figures.js";
import { asNobody, publicInstallation } from "../harness/fixtures.js";
import { execute, sidecarOf, stateOf, summaryIn } from "../harness/process.js";
import { queueField, submit } from "../harness/slurm.js";

test("two commands that each start a step report their own, and say what else the job held", async () => {
  const step = (name: string, mebibytes: number, other: string): string =>
    `jobgauge run --summary ${name}.json -- srun --exact -n 1 --mem=400M bash -c '
      exec 3< <(until [ -e ${other}.held ]; do sleep 0.05; done)
      workload take:${mebibytes} spin:${5 * mebibytes} say:held wait spin:300 <&3 | (read; touch ${name}.held)' &`;
  const job = await submit(`${step("small", 60, "large")}\n${step("large", 300, "small")}\nwait`, "--mem=1000M", "-n2");
  await job.ended();
  const [small, large] = [job.summary("small.json"), job.summary("large.json")];
  // Each has an srun and its shells too.
  expect(small.memory.peakNeededBytes / MiB).toBeGreaterThan(60);
  expect(small.memory.peakNeededBytes / MiB).toBeLessThan(90);
  expect(large.memory.peakNeededBytes / MiB).toBeGreaterThan(300);
  expect(large.memory.peakNeededBytes / MiB).toBeLessThan(330);
  expect((small.memory.peakOthersBytes ?? 0) / MiB).toBeGreaterThan(290);
  expect(cpuOf(small)).toBeGreaterThan(0.4);
  expect(cpuOf(small)).toBeLessThan(cpuOf(large) - 0.6);
  expect(job.output()).toMatch(/for this command alone\. The job held up to 3\d\d MiB beside it/);
});

test("a login node's srun gets no request, and is told where to put jobgauge", async () => {
  const { jobgauge, workload } = publicInstallation();
  const srun = ["srun", "-D", "/", "--mem=400M", workload, "take:200", "spin:500"];
  const result = await execute(asNobody([jobgauge, "run", "--summary", "-", "--", ...srun]));
  expect(summaryIn(result)).toMatchObject({ exit: { code: 0 }, request: { memoryBytes: null } });
  expect(result.stderr).toContain("srun jobgauge run");
  expect(result.stderr).not.toContain("--mem=2");
});

test.for(["library", "command scope"])(
  "Slurm sees an OOM kill under the %s, though root could make a cgroup",
  async (way) => {
    const { folder, jobgauge, workload } = publicInstallation();
    const library = join(import.meta.dirname, "../../dist/api/index.js");
    const program = `const { measure } = await import("${library}");
    console.log(JSON.stringify(await measure(["${workload}", "take:600"]), null, 2))`;
    const command =
      way === "library"
        ? `${process.execPath} --input-type=module -e '${program}'`
        : `${jobgauge} run -q --scope command --summary - -- ${workload} take:600`;
    const script = join(folder, "job.sh");
    writeFileSync(script, `#!/bin/sh\n${command} >summary.json\ntrue\n`);
    const { stdout } = await execute(["sbatch", "--parsable", "--mem=250M", "-D", folder, script]);
    await expect.poll(() => queueField(stdout.trim(), "State"), { interval: 100 }).toMatch(/OUT_OF|COMPLETED|FAILED/);
    expect(await queueField(stdout.trim(), "State")).toBe("OUT_OF_MEMORY");
    expect(summaryIn(await execute(["cat", join(folder, "summary.json")])).oom).toMatchObject({ kills: 1 });
  },
);

test("time that a job spends suspended is not held against its efficiency", async () => {
  const job = await submit(
    "echo $$; exec jobgauge run --summary summary.json -- workload take:50 say:up spin:3000",
    "--mem=200M",
  );
  await expect.poll(job.output).toContain("up");
  expect(await execute(["scontrol", "suspend", job.id])).toMatchObject({ code: 0 });
  const launcher = Number.parseInt(job.output(), 10);
  // Slurm stops a job with a signal, or with the freezer, whose processes could not even be killed afterwards.
  onTestFinished(async () => {
    await execute(["scontrol", "resume", job.id]);
  });
  await expect.poll(() => stateOf(sidecarOf(launcher))).toMatch(/[TD]/);
  const gauge = watch({ job: job.id });
  // This is not a wait for anything, but the length of the suspension.
  await setTimeout(2500);
  const fromOutside = await gauge.stop();
  expect(fromOutside.suspendedSeconds).toBeGreaterThan(2.4);
  expect(fromOutside.waits.ioSeconds).toBe(0);
  await execute(["scontrol", "resume", job.id]);
  await job.ended();
  const summary = job.summary();
  expect(summary.suspendedSeconds).toBeGreaterThan(1.9);
  expectJobNeeded(summary, 50);
  expectJobMiB(summary.memory.peakOthersBytes, 0);
  const efficiency = (100 * cpuOf(summary)) / (summary.wallSeconds - (summary.suspendedSeconds ?? 0));
  expect(Number(/(\d+)% efficiency/.exec(job.output())?.[1])).toBeCloseTo(Math.min(efficiency, 100), -1);
});
