import { printable } from "../../base/printable.js";
import { FIGURES } from "../../core/figures/index.js";
import { energyBetween } from "../../core/sampling/energy.js";
import { WORKING_FILES } from "../../core/sampling/span.js";
import { labels, ownFamily, type Sample } from "./exposition.js";
import type { JobView } from "./job-view.js";

type Metric = [name: string, help: string, value: (view: JobView) => Sample[1]];

const METRICS: Metric[] = [
  [
    "memory_needed_bytes",
    "Memory that the kernel cannot drop, without file cache.",
    ({ gauges }) => gauges.neededBytes,
  ],
  ["memory_needed_peak_bytes", "The most needed since the job began.", ({ gauges }) => gauges.peakNeededBytes],
  [
    "memory_needed_recent_peak_bytes",
    "The most needed within a sliding window.",
    ({ gauges }) => gauges.recentNeededBytes,
  ],
  ["memory_charged_bytes", "All that the job is billed for, with file cache.", ({ gauges }) => gauges.chargedBytes],
  ["memory_charged_peak_bytes", "The most charged since the job began.", ({ gauges }) => gauges.peakChargedBytes],
  ["memory_limit_bytes", "The tightest limit on the job, its ancestors' included.", ({ gauges }) => gauges.limitBytes],
  ["memory_requested_bytes", "What the job asked for on this node, without a loan.", ({ job }) => job.requestedBytes],
  ["memory_lent_peak_bytes", "The most that the guard has lent it at one time.", ({ job }) => job.loan?.peakBytes],
  ["oom_kills_total", "Processes that the kernel killed for memory.", ({ gauges }) => gauges.totals.oomKills],
  [
    "energy_joules_total",
    "The job's share of the node's energy.",
    ({ gauges }) => energyBetween(0, [], gauges.totals.energy)?.joules,
  ],
  ["cpus", "How many CPUs the job has on this node.", ({ cpus }) => cpus],
  ["time_limit_seconds", "The time that the job asked for.", ({ job }) => job.timeLimitSeconds],
  ["start_time_seconds", "When the job began on this node, in Unix time.", ({ startedAtMs }) => startedAtMs / 1000],
  ["samples_total", "Readings of the job by this agent.", ({ gauges }) => gauges.ticks],
  ["samples_missed_total", "Readings that were wanted and not taken.", ({ gauges }) => gauges.missed],
  ["longest_gap_seconds", "The longest time between two readings.", ({ gauges }) => gauges.longestGapSeconds],
  ...FIGURES.map(
    ({ name, fold, column, help }): Metric => [
      fold === "counter" ? `${column}_total` : column,
      help,
      ({ gauges: { channels } }) =>
        name === WORKING_FILES && channels.estimatedWorkingFileBytes
          ? Math.max(channels[name] ?? 0, channels.estimatedWorkingFileBytes)
          : channels[name],
    ],
  ),
];

export function jobMetrics(running: JobView[], finished: JobView[]): string {
  const jobs = [...running, ...finished].map((view) => ({ view, jobid: labels({ jobid: view.job.id }) }));
  const each = (select: (view: JobView, index: number) => Sample[1], more?: (view: JobView) => string): Sample[] =>
    jobs.map(({ view, jobid }, index) => [more ? `${jobid},${more(view)}` : jobid, select(view, index)]);
  const owner = ({ job }: JobView): string => labels({ scheduler: job.scheduler, user: job.user ?? job.uid ?? "" });
  const details = ({ job }: JobView): string =>
    labels({
      name: printable(job.name ?? ""),
      account: printable(job.account ?? ""),
      array_id: job.arrayId ?? "",
      array_index: job.arrayIndex ?? "",
    });
  const cpu = (mode: "user" | "system"): Sample[] =>
    each(
      ({ gauges }) => gauges.totals.cpu?.[`${mode}Seconds`],
      () => `mode="${mode}"`,
    );
  return [
    ownFamily(
      "jobgauge_job_info",
      "Always 1, with the job's scheduler and owner.",
      each(() => 1, owner),
    ),
    ownFamily(
      "jobgauge_job_details",
      "Always 1, with what the job's scheduler calls it.",
      each(({ job }) => (job.name === null ? null : 1), details),
    ),
    ownFamily(
      "jobgauge_job_running",
      "1, or 0 for a job that has lately finished.",
      each((_, index) => (index < running.length ? 1 : 0)),
    ),
    ownFamily("jobgauge_job_cpu_seconds_total", "CPU time since the job began.", [...cpu("user"), ...cpu("system")]),
    ...METRICS.map(([name, help, value]) => ownFamily(`jobgauge_job_${name}`, help, each(value))),
  ].join("");
}
