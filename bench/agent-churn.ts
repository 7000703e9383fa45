// Whether the agent keeps up with short jobs, and what is left of them afterwards.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { launcherPath, spikePath } from "../src/base/package-files.js";
import { formatBytes, formatSeconds, MiB } from "../src/base/units.js";
import type { Summary } from "../src/core/sampling/summary.js";
import type { Cgroup } from "../test/harness/cgroups.js";
import { scrape } from "../test/harness/scrape.js";
import { formatShare, loadOf, makeJob, type RunningAgent, withAgent, withNode } from "./node.js";
import { cpuSecondsOf } from "./processes.js";
import { printTable } from "./rounds.js";

const AT_A_TIME = 10;
const STREAM_SECONDS = 20;

/** The job holds that much for that long, and is removed as soon as it has exited. */
export async function runJob(node: Cgroup, id: number, mebibytes: number, holdMs: number): Promise<void> {
  const job = makeJob(node, id);
  const [program = "", ...words] = job.task.enter([spikePath]);
  const child = spawn(program, words, { stdio: ["pipe", "ignore", "inherit"] });
  child.stdin.end(`${mebibytes} ${Math.round(holdMs * 1000)} 0 0\n`);
  await once(child, "exit");
  await job.cgroup.remove();
}

async function runJobs(node: Cgroup, firstId: number, count: number, mebibytes: number, holdMs: number): Promise<void> {
  let next = firstId;
  const runOneAfterAnother = async (): Promise<void> => {
    while (next < firstId + count) await runJob(node, next++, mebibytes, holdMs);
  };
  await Promise.all(Array.from({ length: AT_A_TIME }, runOneAfterAnother));
}

async function stream(node: Cgroup, firstId: number, perSecond: number): Promise<void> {
  const jobs = Array.from({ length: STREAM_SECONDS * perSecond }, async (_, index) => {
    await sleep((1000 * index) / perSecond);
    await runJob(node, firstId + index, 32, 100);
  });
  await Promise.all(jobs);
}

export async function settled(agent: RunningAgent): Promise<Map<string, number>> {
  for (; ; await sleep(500)) {
    const metrics = await scrape(agent.url);
    const isIdle = metrics.get("jobgauge_agent_history_unsaved_bytes") === 0;
    if (isIdle && ![...metrics.keys()].some((series) => series.startsWith("jobgauge_job_"))) return metrics;
  }
}

export function recordsOf({ stateDir }: RunningAgent): Summary[] {
  const lines = execFileSync(launcherPath, ["jobs", "--json", "--state-dir", stateDir], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  return lines
    .split("\n")
    .filter(Boolean)
    .map((line): Summary => JSON.parse(line));
}

export function shortJobs(): Promise<void> {
  return withNode((node) =>
    withAgent(node, ["--linger", "1s"], async (agent) => {
      await runJobs(node, 1, 200, 32, 100);
      await settled(agent);
      const records = recordsOf(agent);
      const countRight = (peakOf: (summary: Summary) => number | null): string =>
        String(records.filter((summary) => Math.abs((peakOf(summary) ?? 0) / (32 * MiB) - 1) <= 0.05).length);
      printTable("200 jobs that hold 32 MiB for 100 ms, ten at a time", [
        [String(records.length), "have a record"],
        [countRight(({ memory }) => memory.peakNeededBytes), "have their needed peak within 5%"],
        [countRight(({ memory }) => memory.peakChargedBytes), "have their charged peak within 5%"],
      ]);

      const rows = [["cpu", "worst 10 s", ""]];
      for (const perSecond of [1, 3, 10]) {
        const load = await loadOf(agent, () => stream(node, 1000 * perSecond, perSecond));
        rows.push([formatShare(load.mean), formatShare(load.worstTenSeconds), `${perSecond} a second`]);
      }
      printTable("A steady stream of such jobs", rows);
    }),
  );
}

export function endurance(): Promise<void> {
  return withNode((node) =>
    withAgent(node, ["--linger", "1s"], async (agent) => {
      const rows = [["jobs", "records", "descriptors", "resident", "series", "cpu/job", ""]];
      let done = 0;
      for (const count of [0, 1000, 4000, 5000]) {
        const cpuBefore = cpuSecondsOf(agent);
        await runJobs(node, done + 1, count, 2, 30);
        done += count;
        await settled(agent);
        const cpuEach = count === 0 ? "" : formatSeconds((cpuSecondsOf(agent) - cpuBefore) / count);
        // V8 gives memory back once it has been idle for a while.
        await sleep(count === 0 ? 0 : 12_000);
        const metrics = await settled(agent);
        const resident = formatBytes(metrics.get("process_resident_memory_bytes") ?? Number.NaN);
        const counts = [done, count === 0 ? 0 : recordsOf(agent).length, metrics.get("process_open_fds")].map(String);
        rows.push([...counts, resident, String(metrics.size), cpuEach, ""]);
      }
      printTable("The agent at rest after so many short jobs", rows);
    }),
  );
}
