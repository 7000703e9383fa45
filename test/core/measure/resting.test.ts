// The default rate, on a job whose cgroup is not ours, so that its watermark is never reset.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import type { Summary } from "../../../src/api/index.js";
import { Spiker } from "../../../src/core/rate-bench/spiker.js";
import { workload } from "../../harness/build-workload.js";
import { expectMiB, MiB, phaseOf } from "../../harness/figures.js";
import { scratchCgroup, scratchFolder } from "../../harness/fixtures.js";
import { execute, Running, stateOf } from "../../harness/process.js";

/** Prints a line for each batch: whether it was resting, and has seen 140 MiB. A line of input is a mark. */
const WATCHER = `
  const { watch } = require(${JSON.stringify(join(import.meta.dirname, "../../.."))} + "/dist/api/index.js");
  let highest = 0;
  const onSamples = ({ seconds, neededBytes }) => {
    const last = seconds.slice(-4);
    const rests = last.length === 4 && last.every((time, at) => at === 0 || time - last[at - 1] > 0.03);
    highest = Math.max(highest, ...neededBytes);
    console.log("batch", rests ? "resting" : "busy", highest > 140 * 2 ** 20 ? "tall" : "");
  };
  const gauge = watch({ cgroup: process.argv[1], ...JSON.parse(process.argv[2]), onSamples });
  const lines = require("readline").createInterface({ input: process.stdin });
  lines.on("line", (name) => (name === "forget" ? (highest = 0) : gauge.mark(name), console.log("took", name)));
  lines.on("close", async () => console.log("=" + JSON.stringify({ ...(await gauge.stop()), highest })));`;

async function stage(context: TestContext, options = {}) {
  const job = scratchCgroup(context).slurmJob(1);
  const task = job.slurmTask(0);
  const spiker = await Spiker.start();
  context.onTestFinished(() => spiker.close());
  task.add(spiker.pid);
  const watcher = new Running([process.execPath, "-e", WATCHER, job.memoryDir, JSON.stringify(options)]);
  await watcher.until("batch");
  const spike = (mebibytes: number, hugePages = false, holdMs = 0) =>
    spiker.make([{ sizeBytes: mebibytes * MiB, holdMs, restMs: 0, hugePages }]);
  const send = async (line: string) => {
    watcher.type(`${line}\n`);
    await watcher.until(`took ${line}`);
  };
  /** Whatever happens meanwhile falls between two readings of a rest. */
  const inOneRest = async (meanwhile: () => Promise<unknown>) => {
    await send("forget");
    // A slow machine can leave gaps as long as a rest, but a second of stillness is more than a rest takes to begin.
    await watcher.until(/(batch resting.*\n){4}/);
    process.kill(watcher.pid, "SIGSTOP");
    await expect.poll(() => stateOf(watcher.pid)).toBe("T");
    await meanwhile();
    process.kill(watcher.pid, "SIGCONT");
  };
  const summary = async (): Promise<Summary & { highest: number }> =>
    JSON.parse((await watcher.finish()).stdout.split("\n=")[1] ?? "");
  return { job, task, watcher, spike, send, inOneRest, summary, spiker };
}

test.for([false, true])("a spike within one rest is the peak, with huge pages %s", async (hugePages, context) => {
  const { spike, inOneRest, summary } = await stage(context);
  await inOneRest(() => spike(64, hugePages));
  const { memory, sampling } = await summary();
  expectMiB(memory.peakNeededBytes, 64);
  expect(sampling.restedSeconds).toBeGreaterThan(0.1);
});

test("a temporary file within one rest is not needed memory", async (context) => {
  const { task, inOneRest, summary } = await stage(context);
  const script = 'head -c 100M /dev/zero >"$0"; rm "$0"';
  await inOneRest(() => execute(task.enter(["sh", "-c", script, join(scratchFolder(), "file")])));
  const { memory } = await summary();
  expect(memory.peakChargedBytes).toBeGreaterThan(50 * MiB);
  expect(memory.peakNeededBytes).toBeLessThan(16 * MiB);
});

function hostDiskTrafficMiB(): number {
  const count = (key: string) =>
    Number(new RegExp(`^${key} (\\d+)`, "m").exec(readFileSync("/proc/vmstat", "utf8"))?.[1]);
  return (4 * count("nr_dirtied") + count("pgpgin")) / 1024;
}

test("a tmpfs file within one rest is needed memory, as far as the host's disks cannot explain it", async (context) => {
  const trafficBefore = hostDiskTrafficMiB();
  const { task, inOneRest, summary } = await stage(context);
  const script = 'head -c 100M /dev/zero >"$0"; rm "$0"';
  await inOneRest(() => execute(task.enter(["sh", "-c", script, join(scratchFolder("/dev/shm"), "file")])));
  const neededMiB = (await summary()).memory.peakNeededBytes / MiB;
  expect(neededMiB).toBeLessThan(103);
  expect(neededMiB).toBeGreaterThan(97 - 1.2 * (hostDiskTrafficMiB() - trafficBefore));
});

test.for([
  ["writes to tmpfs", "head -c 100M /dev/zero >", "/dev/shm", 100],
  ["allocates in tmpfs", "fallocate -l 100M", "/dev/shm", 100],
  ["writes to a disk", "head -c 100M /dev/zero >", undefined, 0],
] as const)(
  "a file that a process %s within one rest is told for what it is, whatever else is written",
  async ([, make, folder, neededMiB], context) => {
    const { task, spiker, inOneRest, summary } = await stage(context);
    // With a second task, there would be no rest on a host with busy disks.
    await spiker.close();
    const script = `echo ready; read _; ${make} "$0"; rm "$0"; echo done; read _`;
    const shell = new Running(task.enter(["sh", "-c", script, join(scratchFolder(folder), "file")]));
    await shell.until("ready");
    await inOneRest(async () => {
      await execute([workload, `write:100:${scratchFolder()}/elsewhere`]);
      shell.type("\n");
      await shell.until("done");
    });
    expectMiB((await summary()).memory.peakNeededBytes, neededMiB, 0.02);
  },
);

test("a spike below the peak is in the samples, and changes no figure", async (context) => {
  const { watcher, spike, inOneRest, summary } = await stage(context);
  await inOneRest(() => spike(150));
  await watcher.until("tall");
  await inOneRest(() => spike(64));
  const { memory, highest } = await summary();
  expectMiB(memory.peakNeededBytes, 150);
  expectMiB(highest, 64);
});

type Stage = Awaited<ReturnType<typeof stage>>;

async function afterLargerPhase({ spike, send }: Stage): Promise<void> {
  await spike(100, false, 300);
  await send("small");
}

async function fullOfCache({ job, task, send }: Stage): Promise<void> {
  job.limit(100 * MiB);
  await execute(task.enter([workload, `write:150:${scratchFolder()}/file`]));
  await send("small");
}

test.for([
  ["after a larger phase", {}, afterLargerPhase],
  ["in a limit full of cache", {}, fullOfCache],
  ["at a fixed interval", { intervalMs: 1 }, ({ send }: Stage) => send("small")],
] as const)("there is no rest %s", async ([, options, prepare], context) => {
  const staged = await stage(context, options);
  await prepare(staged);
  // A rest would begin within two batches. The job may have rested before its last phase.
  for (let batch = 0; batch < 8; batch++) await staged.watcher.until("batch");
  const summary = await staged.summary();
  const { wallSeconds } = phaseOf(summary, "small");
  expect(summary.sampling.restedSeconds).toBeLessThanOrEqual(summary.wallSeconds - wallSeconds);
});

test("a job of two tasks stops resting while another writes to a disk", async (context) => {
  const { task, watcher, summary } = await stage(context);
  await watcher.until("batch resting");
  await new Running(task.enter([workload, "say:ready", "wait"])).until("ready");
  const writing = 'while head -c 4M /dev/zero >"$0"; do rm "$0"; sleep 0.02; done';
  const writer = new Running(["sh", "-c", writing, join(scratchFolder(), "file")]);
  await watcher.until(/(batch busy.*\n){12}/);
  writer.child.kill();
  const { wallSeconds, sampling } = await summary();
  expect(wallSeconds - (sampling.restedSeconds ?? 0)).toBeGreaterThan(2);
});
