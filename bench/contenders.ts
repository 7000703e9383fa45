// The samplers that are compared. Each prints "ready", samples until SIGTERM, and prints JSON.
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Trace } from "../src/bench/catches.js";
import { launcherPath } from "../src/native/paths.js";
import { type Cgroup, version } from "../test/harness/cgroups.js";
import { cpuSecondsOf, start } from "./processes.js";

// Start-up has a benchmark of its own, and for Node it includes compiling the hot functions.
export const WARM_UP_MS = 1500;

const built = import.meta.dirname;
const sources = join(built, "..", "..", "bench");

function counterFiles({ dirs: [memory = "", cpu = ""] }: Cgroup): string[] {
  if (version === 2) return ["memory.stat", "memory.current", "cpu.stat"].map((file) => join(memory, file));
  return [`${memory}/memory.stat`, `${memory}/memory.usage_in_bytes`, `${cpu}/cpuacct.usage`, `${cpu}/cpuacct.stat`];
}

const floorOn = (files: string[], intervalUs = 1000): string[] => [join(built, "floor"), `${intervalUs}`, ...files];

export const floor = (job: Cgroup, intervalUs?: number): string[] => floorOn(counterFiles(job), intervalUs);
/** No sampler that looks at every tick can cost less. */
export const usageAlone = (job: Cgroup): string[] => floorOn(counterFiles(job).slice(1, 2));
export const jsTimer = (job: Cgroup): string[] => [process.execPath, join(built, "js-timer.js"), ...counterFiles(job)];
export const pythonThread = (job: Cgroup): string[] => [
  "python3",
  join(sources, "baselines/python_thread.py"),
  ...counterFiles(job),
];
export const pidusage = (pid: number): string[] => [process.execPath, join(built, "pidusage.js"), String(pid)];
export const library = (job: Cgroup, blockSeconds = 0): string[] => [
  process.execPath,
  join(built, "library-sampler.js"),
  job.memoryDir,
  String(blockSeconds),
];

/** It finds the job by being started in it. */
export function jobgaugeRun(...options: string[]): string[] {
  return jobgaugeRunOn(["sh", "-c", "echo ready; exec sleep infinity"], ...options);
}

/** `command` is to print "ready". */
export function jobgaugeRunOn(command: string[], ...options: string[]): string[] {
  return [launcherPath, "run", "-q", "--summary", "-", ...options, "--", ...command];
}

export interface Result {
  rateHz: number;
  /** Over all its threads and processes, without start-up and shut-down. */
  cpuSecondsPerTick: number;
  trace: Trace | undefined;
}

interface Output {
  ticks?: number;
  sampling?: { ticks: number };
  wallSeconds: number;
  trace?: Trace;
}

/** Has a contender sample for as long as `meanwhile` takes. */
export async function contend(command: string[], meanwhile: () => Promise<unknown>): Promise<Result> {
  const child = start(command);
  await once(child.stdout, "data");
  const output = text(child.stdout);
  await sleep(WARM_UP_MS);
  const [began, cpuBefore] = [performance.now(), cpuSecondsOf(child)];
  await meanwhile();
  const cpuShare = (cpuSecondsOf(child) - cpuBefore) / ((performance.now() - began) / 1000);
  child.kill("SIGTERM");

  const { ticks, sampling, wallSeconds, trace }: Output = JSON.parse(await output);
  const rateHz = (ticks ?? sampling?.ticks ?? 0) / wallSeconds;
  return { rateHz, cpuSecondsPerTick: cpuShare / rateHz, trace };
}
