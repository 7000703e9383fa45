import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { root, workload } from "../../harness/build-workload.js";
import { MiB, phaseOf } from "../../harness/figures.js";
import { StandInGpus } from "../../harness/gpus.js";
import { HOLD } from "../../harness/holding.js";
import { execute, jobgauge, Running, runCommand, stateOf, summaryIn } from "../../harness/process.js";

type Step = (pid: number) => unknown;

/** Runs a phase for each step, which happens while that phase is open and is given the command's pid. */
async function runPhases(node: StandInGpus, steps: Record<string, Step>, ...options: string[]) {
  const words = Object.keys(steps).flatMap((name) => [`mark:${name}`, ...HOLD]);
  const command = ["sh", "-c", 'echo "pid $$."; exec "$@"', "sh", workload, ...words];
  const running = new Running(runCommand(command, ...options), { env: node.env });
  const [, pid] = await running.until(/pid (\d+)\./);
  for (const step of Object.values(steps)) {
    await running.until("held\n");
    await step(Number(pid));
    running.type("\n");
  }
  const finished = await running.finish();
  return { summary: summaryIn(finished), table: finished.stderr };
}

/** Sets the node in one phase, so that the next, which is called `name`, has nothing else. */
function steady(node: StandInGpus, name: string, lines: (pid: number) => string[]): Record<string, Step> {
  return { [`before ${name}`]: (pid) => (node.set(...lines(pid)), node.read()), [name]: () => node.read() };
}

function wattsIn(summary: Summary, name: string): number[] {
  const { gpus, energy, wallSeconds } = phaseOf(summary, name);
  return [gpus?.[0]?.joules, energy?.joules].map((joules) => (joules ?? Number.NaN) / wallSeconds);
}

const IDLE = "gpu GPU-idle 16000 0 50";

test("each phase has its own figures, of the command's processes alone, and so has the recording", async () => {
  const node = new StandInGpus(["gpu GPU-a 16000 0 60", IDLE]);
  const [recording, page] = [join(node.dir, "run.jgr"), join(node.dir, "run.html")];
  const steps = {
    ...steady(node, "alone", (pid) => ["gpu GPU-a 16000 80 300", `process ${pid} 15000 1`, IDLE]),
    ...steady(node, "shared", (pid) => ["gpu GPU-a 16000 80 400", `process ${pid} 2000 20`, "process 1 9000 60", IDLE]),
  };
  const { summary, table } = await runPhases(node, steps, "--record", recording);
  const gpu = { uuid: "GPU-a", name: "NVIDIA Stand-in", totalMemoryBytes: 16_000 * MiB, used: true };
  expect(phaseOf(summary, "alone").gpus).toMatchObject([
    { ...gpu, peakMemoryBytes: 15_000 * MiB, busyShare: 0.8, shared: false },
  ]);
  expect(phaseOf(summary, "shared").gpus).toMatchObject([
    { ...gpu, peakMemoryBytes: 2000 * MiB, busyShare: 0.2, shared: true },
  ]);
  expect(summary.gpus).toMatchObject([{ ...gpu, peakMemoryBytes: 15_000 * MiB }]);
  // The job has a quarter of the work on its GPU, and the energy of the node has both GPUs.
  expect(wattsIn(summary, "shared")).toEqual([expect.closeTo(100, -1), expect.closeTo(450, -1)]);
  expect(phaseOf(summary, "shared").energy).toMatchObject({ partial: false, sources: [{ kind: "nvidia", share: 1 }] });
  expect(table).toMatch(/ 14\.6 GiB +80% .* alone\n/);
  expect(table).toMatch(
    /\n {2}gpu {6}peak 14\.6 GiB of 15\.6 GiB, busy \d+% of the time, .*J \(NVIDIA Stand-in, shared/,
  );
  expect(table).toMatch(/--gres=gpu:1 .*:ngpus=1 .*A GPU was nearly full, at 94%/s);
  expect(JSON.parse((await execute([jobgauge, "report", "--format", "json", recording])).stdout)).toEqual(summary);

  await execute([jobgauge, "report", recording, "--output", page]);
  const { layers } = JSON.parse(/"application\/json">(.*?)<\/script>/.exec(readFileSync(page, "utf8"))?.[1] ?? "");
  expect(Math.max(...layers.gpuKiB[0].values)).toBe(15_000 * 1024);
  expect(layers.gpuBusy).toMatchObject([{ name: "gpu busy" }]);
  await expect.poll(() => stateOf(node.rounds()[0] ?? 0)).toBeNull();
});

test("a GPU that the scheduler gave is listed though it is not used, and --no-energy does not hide it", async () => {
  const node = new StandInGpus(["gpu GPU-a 16000 90 300", "process 1 9000 90", IDLE]);
  Object.assign(node.env, { SLURM_JOB_ID: "7", SLURM_JOB_GPUS: "1" });
  const { summary, table } = await runPhases(node, { work: () => node.read() }, "--no-energy");
  expect(summary).toMatchObject({ energy: null, job: { gpuIds: ["1"] } });
  expect(summary.gpus).toMatchObject([{ uuid: "GPU-idle", peakMemoryBytes: 0, joules: null, used: false }]);
  expect(table).toContain("\n  gpu      not seen in use (NVIDIA Stand-in)\n");
});

test("--no-gpu loads no driver, and the request keeps the GPUs that the job had", async () => {
  const node = new StandInGpus([IDLE]);
  Object.assign(node.env, { SLURM_JOB_ID: "7", SLURM_JOB_GPUS: "2,3" });
  const script = 'ps -e -ww -o args | grep -c "[g]pu-reader .* $JOBGAUGE_SYSFS "; true';
  const run = (...options: string[]) => execute(runCommand(["sh", "-c", script], ...options), { env: node.env });
  const without = await run("--no-gpu");
  expect(without.stdout).toMatch(/^0\n/);
  expect(summaryIn(without)).toMatchObject({ gpus: null, energy: null, request: { gpus: 2 } });
  expect(without.stderr).not.toMatch(/ gpu /);
  expect((await run()).stdout).toMatch(/^1\n/);
});

test("a reader that crashes is started again, and one that hangs does not hold up the end", async () => {
  const node = new StandInGpus(["lag 1", IDLE]);
  const crash = async (pid: number): Promise<void> => {
    node.set("crash");
    await expect.poll(() => stateOf(node.rounds()[0] ?? 0)).toBeNull();
    node.set(IDLE, `process ${pid} 700 0`);
    await node.read();
  };
  const hang = async (): Promise<void> => {
    node.set("hang");
    await expect.poll(() => existsSync(join(node.dir, "gpus.hung"))).toBe(true);
  };
  const { summary } = await runPhases(node, { start: () => node.read(), crash, hang });
  expect(new Set(node.rounds()).size).toBeGreaterThan(1);
  expect(summary.gpus).toMatchObject([{ peakMemoryBytes: 700 * MiB }]);
  expect(phaseOf(summary, "crash").energy?.partial).toBe(true);
  await expect.poll(() => stateOf(node.rounds().at(-1) ?? 0)).toBeNull();
});

test("doctor lists the GPUs, or passes on the driver's words", async () => {
  const node = new StandInGpus([IDLE]);
  const doctor = async () => (await execute([jobgauge, "doctor"], { env: node.env })).stdout;
  expect(await doctor()).toMatch(/GPUs:\n {2}yes {2}NVIDIA Stand-in \(GPU-idle\)\n.*yes {2}nvidia +reads 1 GPU/s);
  node.setCray(1000);
  expect(await doctor()).toMatch(/no {3}nvidia +pm_counters counts this already/);
  node.set("no-driver");
  expect(await doctor()).toMatch(/No GPU can be read:\n.*Driver Not Loaded/);
});

test("the reader is no part of a program that watches itself, whichever watch started it and when", async () => {
  const node = new StandInGpus(["ballast 60", "burn 400", IDLE]);
  const script = `
    import { existsSync } from "node:fs";
    import { setTimeout } from "node:timers/promises";
    import { watch } from ${JSON.stringify(join(root, "dist/api/index.js"))};
    const before = watch({ pid: process.pid, gpu: false });
    const reading = watch({ pid: process.pid });
    const began = process.cpuUsage();
    while (!existsSync(process.env.STAND_IN_GPUS + ".rounds")) await setTimeout(10);
    const summaries = [await before.stop(), await reading.stop()];
    const { user, system } = process.cpuUsage(began);
    console.log(JSON.stringify(summaries.map(({ memory, cpu }) => [
      memory.peakNeededBytes - memory.startNeededBytes < 20 * 2 ** 20,
      cpu.userSeconds + cpu.systemSeconds - (user + system) / 1e6 < 0.2,
    ])));`;
  const { stdout } = await execute([process.execPath, "--input-type=module", "-e", script], { env: node.env });
  expect(JSON.parse(stdout).flat()).toEqual([true, true, true, true]);
});
