import { type Cell, line } from "../../core/report/csv.js";
import type { JobRun } from "./job-runs.js";
import type { Grouping, Waste } from "./waste.js";

/** Scripts take columns by their place, so new ones go last. */
const JOB_COLUMNS: Record<string, (run: JobRun) => Cell> = {
  job: ({ overall }) => overall.listedId,
  id: ({ overall }) => overall.id,
  name: ({ overall }) => overall.name,
  user: ({ overall }) => overall.user,
  account: ({ overall }) => overall.account,
  state: ({ overall }) => (overall.running ? "running" : overall.state),
  started_at: ({ startMs }) => new Date(startMs).toISOString(),
  wall_seconds: ({ overall }) => overall.wallSeconds,
  paused_seconds: ({ overall }) => overall.pausedSeconds,
  time_limit_seconds: ({ overall }) => overall.timeLimitSeconds,
  nodes: ({ overall }) => overall.hostCount,
  cpu_seconds: ({ overall }) => overall.cpuSeconds,
  cpu_efficiency: ({ overall }) => overall.cpuEfficiency,
  requested_bytes: ({ overall }) => overall.requestedBytes,
  peak_needed_bytes: ({ overall }) => overall.peakNeededBytes,
  memory_efficiency: ({ overall }) => overall.memoryEfficiency,
  oom_kills: ({ overall }) => overall.oomKills,
  partial: ({ overall }) => overall.partial,
  peak_in_doubt: ({ overall }) => overall.peakInDoubt,
  gpu_seconds: ({ overall }) => overall.gpuSeconds,
  idle_gpu_seconds: ({ overall }) => overall.idleGpuSeconds,
};

const WASTE_COLUMNS: Record<string, keyof Waste> = {
  jobs: "jobs",
  requested_byte_seconds: "requestedByteSeconds",
  unneeded_byte_seconds: "unneededByteSeconds",
  allocated_cpu_seconds: "allocatedCpuSeconds",
  idle_cpu_seconds: "idleCpuSeconds",
  requested_seconds: "requestedSeconds",
  unused_seconds: "unusedSeconds",
  gpu_seconds: "gpuSeconds",
  idle_gpu_seconds: "idleGpuSeconds",
};

export function jobsCsv(runs: JobRun[]): string {
  const rows = runs.map((run) => Object.values(JOB_COLUMNS).map((select) => select(run)));
  return [Object.keys(JOB_COLUMNS), ...rows].map(line).join("");
}

export function wasteCsv(grouping: Grouping, ranked: [string, Waste][]): string {
  const rows = ranked.map(([name, waste]) => [name, ...Object.values(WASTE_COLUMNS).map((figure) => waste[figure])]);
  return [[grouping, ...Object.keys(WASTE_COLUMNS)], ...rows].map(line).join("");
}
