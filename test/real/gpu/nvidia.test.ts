// These need root, nvcc and an NVIDIA GPU with 16 GiB, in a cgroup and on a GPU where nothing else is at work.
import { join } from "node:path";
import { assert, expect, test } from "vitest";
import { type Figures, type Gpu, type Summary, watch } from "../../../src/api/index.js";
import { Agent } from "../../harness/agent.js";
import { root } from "../../harness/build-workload.js";
import { dataFile } from "../../harness/cache.js";
import { ownDirs } from "../../harness/cgroups.js";
import { expectMiB, MiB, phaseOf } from "../../harness/figures.js";
import { asNobody, scratchFolder } from "../../harness/fixtures.js";
import { HOLD } from "../../harness/holding.js";
import { execute, jobgauge, Running, runCommand, summarize, summaryIn } from "../../harness/process.js";
import { scrape } from "../../harness/scrape.js";
import { compileCudaWorkload } from "./cuda.js";

const cuda = compileCudaWorkload(root);
const ASK_DRIVER = "sh:nvidia-smi --query-compute-apps=used_memory --format=csv,noheader";
const [ownCgroup = ""] = ownDirs;

const inTree = (...steps: string[]): Promise<Summary> => summarize([cuda, ...steps], "--scope", "tree");
const gpuOf = ({ gpus }: Figures): Gpu => gpus?.[0] ?? assert.fail("no GPU was seen");
const gpuIn = (summary: Summary, phase: string): Gpu => gpuOf(phaseOf(summary, phase));
/** Readings blur into the next phase, so this puts one in between. */
const phase = (name: string, step: string): string[] => ["mark:between", step, `mark:${name}`, step];

/** Gives what the GPU's peak has beyond the process's first phase, in which it has only its context. */
function gainOnGpu(summary: Summary): number {
  return (gpuOf(summary).peakMemoryBytes ?? 0) - (gpuIn(summary, "context").peakMemoryBytes ?? 0);
}
const CONTEXT = ["take:1", "mark:context", "rest:1000", "mark:work"];

test("each phase has the memory that nvidia-smi shows, its busy time, and the energy of the GPU's counter", async () => {
  const busy = [...phase("full", "busy:100:3000"), ...phase("half", "busy:50:3000"), ...phase("idle", "rest:2000")];
  const steps = ["joules", "take:4096", ASK_DRIVER, ...busy, "free", ...phase("freed", "rest:1000"), "joules"];
  const finished = await execute(runCommand([cuda, ...steps], "--scope", "tree"));
  const summary = summaryIn(finished);
  const told = Number(/(\d+) MiB/.exec(finished.stdout)?.[1]);
  expectMiB(gpuOf(summary).peakMemoryBytes, told, 0);
  expectMiB(gpuIn(summary, "freed").peakMemoryBytes, told - 4096, 0);
  const shares = ["full", "half", "idle"].map((name) => gpuIn(summary, name).busyShare);
  expect(shares).toEqual([expect.closeTo(1, 1), expect.closeTo(0.5, 1), 0]);
  const [first = 0, last = 0] = finished.stdout.match(/(?<=^joules )\d+/gm)?.map(Number) ?? [];
  expect((summary.energy?.joules ?? 0) / (last - first)).toBeCloseTo(1, 1);
  expect(summary.energy?.partial).toBe(false);
});

test.for(["take", "pooled"])("a spike of 30 ms at the very end is in the request: %s", async (kind) => {
  const summary = await inTree(...CONTEXT, `${kind}:8192`, "rest:30", "free");
  expectMiB(gainOnGpu(summary), 8192);
  expect(summary.request.gpuMemoryBytes).toBeGreaterThan(9 * 1024 * MiB);
});

test.for(["pinned", "registered", "managed"])(
  "%s memory is needed on the host, in a tree and a cgroup",
  async (kind) => {
    const gauge = watch({ cgroup: ownCgroup });
    const running = new Running([cuda, `${kind}:2048`, "rest:500", "migrate", "rest:500"]);
    expect(await running.finished).toMatchObject({ code: 0 });
    const { memory } = await gauge.stop();
    expectMiB(memory.peakNeededBytes - memory.startNeededBytes, 2048, 0.05);
    expect(memory.peakWorkingFileBytes).toBeLessThan(256 * MiB);

    const tree = await inTree(`${kind}:2048`, "rest:500", "migrate", "rest:500");
    expectMiB(tree.memory.peakNeededBytes, 2048, 0.05);
    expect(tree.memory.peakWorkingFileBytes).toBeLessThan(256 * MiB);
    expect(tree.request.memoryBytes).toBeLessThan(1.35 * 2048 * MiB);
  },
);

test("managed memory that moves to the GPU a part at a time counts there, and stays needed on the host", async () => {
  const parts = Array.from({ length: 8 }, () => ["managed:256", "migrate"]).flat();
  const summary = await inTree(...CONTEXT, ...parts, "rest:1000");
  expectMiB(gainOnGpu(summary), 2048, 0.03);
  expectMiB(summary.memory.peakNeededBytes, 2048, 0.05);
});

test("managed memory hides no mapped file", async () => {
  const summary = await inTree("managed:2048", "migrate", `map:${await dataFile("warm", 1000)}`, "rest:1000");
  expect(summary.memory.peakWorkingFileBytes).toBeGreaterThan(1000 * MiB);
  expect(summary.memory.peakWorkingFileBytes).toBeLessThan(1256 * MiB);
});

test("a neighbour's memory and work are not the job's", async () => {
  const neighbour = new Running([cuda, "take:3000", "managed:1024", "migrate", "say:held", "busy:100:60000"]);
  await neighbour.until("held\n");
  const summary = await inTree("take:1024", ...phase("idle", "rest:2000"), "mark:busy", "busy:100:10000");
  expect(gpuOf(summary).peakMemoryBytes).toBeLessThan(2048 * MiB);
  expect(gpuIn(summary, "idle")).toMatchObject({ busyShare: 0, shared: true });
  expect(gpuIn(summary, "busy").busyShare).toBeGreaterThan(0.3);
  expect(gpuIn(summary, "busy").busyShare).toBeLessThan(0.7);
});

test.for([
  ["as an ordinary user", asNobody([])],
  ["in a namespace of pids", ["unshare", "--pid", "--fork", "--mount-proc"]],
] as const)("the figures are the same %s", async ([, prefix]) => {
  const command = runCommand([cuda, ...CONTEXT, "take:1024", ...phase("busy", "busy:100:1500")], "--scope", "tree");
  const summary = summaryIn(await execute([...prefix, ...command]));
  expectMiB(gainOnGpu(summary), 1024);
  expect(gpuIn(summary, "busy").busyShare).toBeCloseTo(1, 1);
});

test("a GPU that the scheduler gave is given up if it was never used", async () => {
  const env = { ...process.env, SLURM_JOB_ID: "7", SLURM_JOB_GPUS: "0" };
  const sized = async (step: string) =>
    summaryIn(await execute(runCommand([cuda, step, "rest:2500"], "--scope", "tree"), { env }));
  expect(await sized("rest:1")).toMatchObject({ gpus: [{ used: false }], request: { gpus: 0 } });
  expect(await sized("take:1")).toMatchObject({ gpus: [{ used: true }], request: { gpus: 1 } });
});

test("the clients of MPS have their memory and their busy time", async () => {
  const folder = scratchFolder();
  const env = { ...process.env, CUDA_MPS_PIPE_DIRECTORY: folder, CUDA_MPS_LOG_DIRECTORY: folder };
  const control = new Running(["nvidia-cuda-mps-control", "-f"], { env });
  const tell = (line: string) => execute(["sh", "-c", `echo ${line} | nvidia-cuda-mps-control`], { env });
  await expect.poll(() => tell("get_server_list")).toMatchObject({ code: 0 });
  try {
    const both = ["sh", "-c", '"$0" take:1024 busy:100:5000 & "$0" take:2048 busy:100:5000; wait', cuda];
    const gpu = gpuOf(summaryIn(await execute(runCommand(both, "--scope", "tree"), { env })));
    expect(gpu.shared).toBe(false);
    expect(gpu.peakMemoryBytes).toBeGreaterThan(3072 * MiB);
    expect(gpu.busyShare).toBeGreaterThan(0.7);
  } finally {
    await tell("quit");
    await control.finished;
  }
});

test("the agent serves a job's peak, its busy time and its energy", async () => {
  const place = [
    "--state-dir",
    join(scratchFolder(), "state"),
    "--pattern",
    ownCgroup.replace(/^\/sys\/fs\/cgroup(\/memory)?/, ""),
  ];
  const agent = await new Agent([jobgauge, "agent", "--listen", "127.0.0.1:0", ...place]).ready();
  const job = new Running([cuda, "take:1", "busy:100:3000", "take:8192", "rest:300", "free", ...HOLD]);
  await job.until("held\n");
  const value = (name: string) => async (): Promise<number | undefined> =>
    [...(await scrape(agent.url))].find(([series]) => series.startsWith(`jobgauge_job_gpu_${name}{`))?.[1];
  await expect.poll(value("memory_peak_bytes")).toBeGreaterThan(8192 * MiB);
  await expect.poll(value("memory_bytes")).toBeLessThan(1024 * MiB);
  await expect.poll(value("idle_seconds_total")).toBeGreaterThan(1);
  expect(Math.abs(((await value("busy_seconds_total")()) ?? 0) - 3)).toBeLessThan(1.5);
  expect(await value("energy_joules_total")()).toBeGreaterThan(30);
});
