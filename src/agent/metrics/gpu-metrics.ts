import type { GpuUse } from "../../base/addon/gpu-types.js";
import { printable } from "../../base/printable.js";
import { labels, ownFamily, type Sample } from "./exposition.js";
import type { JobView } from "./job-view.js";

type Metric = [name: string, help: string, value: (use: GpuUse, toldSeconds: number) => Sample[1]];

const METRICS: Metric[] = [
  ["memory_bytes", "The GPU's memory that the job's processes hold.", (use) => use.memoryBytes],
  ["memory_peak_bytes", "The most that they have held since the job began.", (use) => use.peakMemoryBytes],
  ["memory_capacity_bytes", "All of the GPU's memory.", (use) => use.totalMemoryBytes],
  ["busy_seconds_total", "Time in which the job had work on the GPU.", (use) => use.busySeconds],
  ["idle_seconds_total", "Time in which it is known to have had none.", (use, told) => idleSecondsOf(use, told)],
  ["energy_joules_total", "The job's share of the GPU's energy.", (use) => use.joules],
];

/** Without the rounding, the difference of a busy GPU could fall by a hair, which Prometheus takes for a reset. */
function idleSecondsOf({ busySeconds }: GpuUse, toldSeconds: number): number {
  return Math.max(Math.round((toldSeconds - busySeconds) * 1e3) / 1e3, 0);
}

export function gpuMetrics(jobs: JobView[]): string {
  const gpus = jobs.flatMap(({ job, gauges }) =>
    (gauges.gpus?.each ?? []).map((use) => ({
      use,
      toldSeconds: (gauges.gpus?.seenSeconds ?? 0) - use.untoldSeconds,
      ids: labels({ jobid: job.id, uuid: printable(use.uuid) }),
    })),
  );
  const named = gpus.map(({ use, ids }): Sample => [`${ids},${labels({ name: printable(use.name) })}`, 1]);
  const families = METRICS.map(([name, help, value]) => {
    const samples = gpus.map(({ use, toldSeconds, ids }): Sample => [ids, value(use, toldSeconds)]);
    return ownFamily(`jobgauge_job_gpu_${name}`, help, samples);
  });
  return ownFamily("jobgauge_job_gpu_info", "Always 1, for each GPU of the job.", named) + families.join("");
}
