import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { descriptorLimit } from "../../core/linux/proc/process.js";
import { ownFamily } from "./exposition.js";

const HELP = {
  jobs: "Jobs being followed.",
  jobs_unreadable: "Jobs that were found and cannot be followed.",
  jobs_finished_total: "Jobs that were followed to their end.",
  jobs_missed_total: "Jobs that were found, and ended before they could be followed.",
  job_roots: "Cgroups that jobs can appear beneath. With 0, nothing can match.",
  inotify_up: "1 if new jobs are noticed at once, and 0 if only by searching.",
  scheduler_calls_total: "Batches of questions that were put to a scheduler.",
  scheduler_errors_total: "Those that got no answer.",
  cpu_budget_ratio: "The share of one core that the agent may use.",
  interval_stretch_ratio: "How many times longer than wanted the budget makes the time between readings.",
  history_bytes: "The size of this host's finished jobs.",
  history_unsaved_bytes: "History that is waiting for the disk.",
  history_errors_total: "Writes of history that failed. They are tried again.",
  history_dropped_total: "Pieces of history that were lost, because too much was waiting or their folder was removed.",
};

export type Health = Record<keyof typeof HELP, number>;

function openDescriptors(procDir: string): number | null {
  try {
    // From Linux 6.2 the folder's size is the count, which saves listing thousands.
    const dir = join(procDir, "self/fd");
    return statSync(dir).size || readdirSync(dir).length - 1;
  } catch {
    return null;
  }
}

export function healthMetrics(health: Health, procDir: string): string {
  const { user, system } = process.cpuUsage();
  const values: Record<string, number> = health;
  const one = (name: string, help: string, value: number | null | undefined): string =>
    ownFamily(name, help, [["", value]]);
  return [
    ...Object.entries(HELP).map(([name, help]) => one(`jobgauge_agent_${name}`, help, values[name])),
    one("process_cpu_seconds_total", "The agent's own CPU time.", (user + system) / 1e6),
    one("process_resident_memory_bytes", "The agent's own resident memory.", residentBytes()),
    one("process_open_fds", "The agent's open descriptors.", openDescriptors(procDir)),
    one("process_max_fds", "How many descriptors it may open.", descriptorLimit(procDir)),
    one("process_start_time_seconds", "When it started, in Unix time.", Math.round(performance.timeOrigin) / 1000),
  ].join("");
}

function residentBytes(): number | null {
  try {
    return process.memoryUsage.rss();
  } catch {
    // Reading the resident size takes a file descriptor, and the agent may have run out.
    return null;
  }
}
