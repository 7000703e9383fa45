// The samplers that are compared. Each prints "ready", samples until SIGTERM, and prints JSON.
import { join } from "node:path";
import { launcherPath } from "../src/base/package-files.js";
import { type Cgroup, version } from "../test/harness/cgroups.js";

const built = import.meta.dirname;
const sources = join(built, "..", "..", "bench");

function counterFiles({ dirs: [memory = "", cpu = ""] }: Cgroup): string[] {
  if (version === 2) return ["memory.stat", "memory.current", "cpu.stat"].map((file) => join(memory, file));
  return [`${memory}/memory.stat`, `${memory}/memory.usage_in_bytes`, `${cpu}/cpuacct.usage`, `${cpu}/cpuacct.stat`];
}

const floorOn = (files: string[], intervalUs = 1000): string[] => [join(built, "floor"), `${intervalUs}`, ...files];

export const floor = (job: Cgroup, intervalUs?: number): string[] => floorOn(counterFiles(job), intervalUs);
export const usageAlone = (job: Cgroup): string[] => floorOn(counterFiles(job).slice(1, 2));
export const wakeUps = (): string[] => floorOn([]);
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

/** This contender finds the job by being started in it. */
export function jobgaugeRun(...options: string[]): string[] {
  return jobgaugeRunOn(["sh", "-c", "echo ready; exec sleep infinity"], ...options);
}

/** `command` is to print "ready". */
export function jobgaugeRunOn(command: string[], ...options: string[]): string[] {
  return [launcherPath, "run", "-q", "--summary", "-", ...options, "--", ...command];
}
