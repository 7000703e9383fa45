import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPbsGpus } from "../../src/clients/pbs/mom-files.js";
import { Agent, TestNode } from "../harness/agent.js";
import { root, workload } from "../harness/build-workload.js";
import { FakeNode } from "../harness/energy.js";
import { cpuOf, MiB } from "../harness/figures.js";
import { scratchCgroup } from "../harness/fixtures.js";
import { StandInGpus } from "../harness/gpus.js";
import { execute, jobgauge, Running, runCommand, summaryIn } from "../harness/process.js";

const ofGpu = (name: string, id: number, uuid: string): string =>
  `jobgauge_job_gpu_${name}{jobid="${id}",uuid="${uuid}"}`;

test("each job has its own GPU and is billed for it, across a restart, and idle ones are ranked", async (context) => {
  const [node, gpus] = [new TestNode(context), new StandInGpus(["gpu GPU-a 16000 0 0", "gpu GPU-b 16000 0 0"])];
  const start = () => new Agent([...gpus.words, ...node.command()]).ready();
  const agent = await start();
  const [busy, idle, plain] = [node.root.slurmJob(1), node.root.slurmJob(2), node.root.slurmJob(3)];
  await agent.follows(2);
  const [first, second] = [await agent.hold(1, busy, 8), await agent.hold(2, idle, 8)];
  const set = (mebibytes: number): void =>
    gpus.set(
      "gpu GPU-a 16000 100 300",
      `process ${first.pid} ${mebibytes} 100`,
      "gpu GPU-b 16000 0 100",
      `process ${second.pid} 500 0`,
    );
  set(9000);
  await agent.until(ofGpu("memory_bytes", 1, "GPU-a"), 9000 * MiB);
  set(1000);
  await agent.until(ofGpu("memory_bytes", 1, "GPU-a"), 1000 * MiB);
  const manual = readFileSync(join(root, "docs/metrics.md"), "utf8");
  const names = (await (await fetch(agent.url)).text()).match(/(?<=^# TYPE jobgauge_job_)gpu_\w+/gm) ?? [];
  expect(names.filter((name) => manual.includes(`\`${name}`))).toHaveLength(7);

  const busySeconds = (await agent.value(ofGpu("busy_seconds_total", 1, "GPU-a"))) ?? 0;
  await agent.stop();
  const next = await start();
  await next.until(ofGpu("memory_peak_bytes", 1, "GPU-a"), 9000 * MiB);
  expect(await next.value(ofGpu("busy_seconds_total", 1, "GPU-a"))).toBeGreaterThanOrEqual(busySeconds);
  // Shares of time are given once the GPUs have been read for over half of it, so this makes up for the restart.
  const seenShare = async (): Promise<number> =>
    ((await next.value(ofGpu("idle_seconds_total", 2, "GPU-b"))) ?? 0) /
    (Date.now() / 1000 - ((await next.of("start_time_seconds", 1)()) ?? 0) + 1);
  await expect.poll(seenShare, { interval: 200, timeout: 60_000 }).toBeGreaterThan(0.55);
  await Promise.all([first.finish(), second.finish()]);
  await Promise.all([busy.remove(), idle.remove(), plain.remove()]);

  const [ofBusy, ofIdle, ofPlain] = await Promise.all([1, 2, 3].map((id) => node.finished(id)));
  expect(ofBusy?.gpus).toMatchObject([{ uuid: "GPU-a", peakMemoryBytes: 9000 * MiB }]);
  expect(ofIdle?.gpus).toMatchObject([{ uuid: "GPU-b", peakMemoryBytes: 500 * MiB, busyShare: 0 }]);
  expect(ofBusy?.gpus?.[0]?.joules).toBeGreaterThan(300);
  expect(ofBusy?.energy?.joules).toBeCloseTo(ofBusy?.gpus?.[0]?.joules ?? 0, 1);
  expect(ofPlain).toMatchObject({ gpus: [], energy: { joules: 0 } });
  const { stdout } = await execute([jobgauge, "jobs", "--state-dir", node.stateDir, "--sort", "gpu-waste"]);
  expect(stdout).toMatch(/idle gpus +share +job\n.* GPU h +100% +2\b.*\n.* GPU h +\d\d?% +1\b.*\n.* 3\b/);
});

test("the reader's memory and CPU time are not those of the job that it runs in", async (context) => {
  const gpus = new StandInGpus(["ballast 60", "burn 400", "gpu GPU-a 16000 0 60"]);
  const job = scratchCgroup(context).slurmJob(1);
  const command = runCommand([workload, "take:10", "say:held", "wait"], "--scope", "job");
  const running = new Running(job.enter([...gpus.words, ...command]));
  await running.until("held\n");
  await gpus.read();
  const summary = summaryIn(await running.finish());
  expect(summary.memory.peakNeededBytes).toBeLessThan(40 * MiB);
  expect(summary.memory.overheadBytes).toBeGreaterThan(60 * MiB);
  expect(cpuOf(summary)).toBeLessThan(0.2);
});

test("the GPUs of a PBS job are those in the file that its hook left", async () => {
  const home = new FakeNode();
  home.write("aux/12.server.env", "CUDA_VISIBLE_DEVICES=GPU-a,GPU-b\nCUDA_DEVICE_ORDER=PCI_BUS_ID");
  home.write("aux/12.server", "node1");
  const read = (id: string) => readPbsGpus(id, { PBS_HOME: home.dir, PBS_CONF_FILE: join(home.dir, "none") });
  expect(await Promise.all(["12", "12.server", "1"].map(read))).toEqual([["GPU-a", "GPU-b"], ["GPU-a", "GPU-b"], []]);
});
