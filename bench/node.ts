// A compute node for the agent's benchmarks: real cgroups as Slurm nests them, and a real agent.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launcherPath } from "../src/base/package-files.js";
import { MiB } from "../src/base/units.js";
import { Cgroup } from "../test/harness/cgroups.js";
import { scrape, urlIn } from "../test/harness/scrape.js";
import { cpuSecondsOf, environment } from "./processes.js";

export interface SlurmJob {
  id: number;
  cgroup: Cgroup;
  task: Cgroup;
}

export interface RunningAgent {
  pid: number;
  url: string;
  stateDir: string;
}

/** The job has its extern and batch steps, and one of srun. */
export function makeJob(node: Cgroup, id: number, limitMiB = 2048): SlurmJob {
  const cgroup = node.slurmJob(id, 65_534);
  cgroup.limit(limitMiB * MiB);
  for (const step of ["extern", "batch"]) cgroup.slurmTask(step);
  return { id, cgroup, task: cgroup.slurmTask(0) };
}

/** Each has a process that sleeps until the node is removed. */
export function makeQuietJobs(node: Cgroup, count: number): SlurmJob[] {
  return Array.from({ length: count }, (_, index) => {
    const job = makeJob(node, index + 1);
    const [program = "", ...words] = job.task.enter(["sleep", "infinity"]);
    spawn(program, words, { stdio: "ignore" });
    return job;
  });
}

export async function withNode<T>(use: (node: Cgroup) => Promise<T>): Promise<T> {
  const node = Cgroup.scratch();
  return use(node).finally(() => node.remove());
}

export async function withStateDir<T>(use: (stateDir: string) => Promise<T>): Promise<T> {
  const stateDir = mkdtempSync(join(import.meta.dirname, "state-"));
  return use(stateDir).finally(() => rmSync(stateDir, { recursive: true }));
}

export function withAgent<T>(node: Cgroup, options: string[], use: (agent: RunningAgent) => Promise<T>): Promise<T> {
  return withStateDir((stateDir) => withAgentOn(node, stateDir, options, use));
}

export function withAgentOn<T>(
  node: Cgroup,
  stateDir: string,
  options: string[],
  use: (agent: RunningAgent) => Promise<T>,
): Promise<T> {
  return withAgentAt(stateDir, ["--no-ask-scheduler", "--cgroup-root", node.memoryDir, ...options], use);
}

export async function withAgentAt<T>(
  stateDir: string,
  options: string[],
  use: (agent: RunningAgent) => Promise<T>,
): Promise<T> {
  const words = ["agent", "--listen", "0", "--state-dir", stateDir, ...options];
  const child = spawn(launcherPath, words, { env: environment, stdio: ["ignore", "inherit", "pipe"] });
  let log = "";
  child.stderr.on("data", (text: Buffer) => (log += text.toString()));
  try {
    while (urlIn(log) === undefined && child.exitCode === null) await sleep(20);
    if (child.exitCode !== null) throw new Error(log);
    return await use({ pid: child.pid ?? 0, url: urlIn(log) ?? "", stateDir });
  } finally {
    if (child.kill()) await once(child, "exit");
  }
}

export interface Load {
  /** Shares of one core. */
  mean: number;
  worstTenSeconds: number;
}

/** The agent's CPU while `meanwhile` runs, which is for ten seconds at least. It is scraped every 15 s. */
export async function loadOf(agent: RunningAgent, meanwhile: () => Promise<unknown>): Promise<Load> {
  const read = (): { at: number; cpu: number } => ({ at: performance.now() / 1000, cpu: cpuSecondsOf(agent) });
  const readings = [read()];
  const scrapes: Promise<unknown>[] = [];
  const timers = [
    setInterval(() => readings.push(read()), 500),
    setInterval(() => scrapes.push(scrape(agent.url)), 15_000),
  ];
  await Promise.all([meanwhile(), sleep(10_600)]).finally(() => timers.forEach(clearInterval));
  await Promise.all(scrapes);
  const share = (from: number, to: number): number => {
    const [first, last] = [readings[from], readings[to]];
    return first && last ? (last.cpu - first.cpu) / (last.at - first.at) : 0;
  };
  return {
    mean: share(0, readings.length - 1),
    worstTenSeconds: Math.max(...readings.map((_, at) => share(at, at + 20))),
  };
}

export function formatShare(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}
