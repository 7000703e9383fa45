// The series of treydock/cgroup_exporter, and of plazonic/cgroup_exporter as Princeton's jobstats uses it.
// Their names and types break Prometheus's conventions, and are kept because dashboards depend on them.
import type { Dialect } from "../settings.js";
import { figuresFromFiles, NO_LIMIT } from "./dialect-files.js";
import { family, labels, type Sample } from "./exposition.js";
import type { JobView } from "./job-view.js";

export interface DialectOptions {
  dialect: Dialect;
  version: 1 | 2;
  usesPeaks: boolean;
}

function figuresOf(view: JobView, options: DialectOptions): Record<string, Sample[1]> {
  const { gauges, job, cpus } = view;
  const { dialect, version, usesPeaks } = options;
  // jobstats adds shared and heap memory together, so their peaks must come from one instant.
  const shared = usesPeaks ? gauges.recentSharedBytes : gauges.sharedBytes;
  const heap = usesPeaks ? gauges.recentNeededBytes - shared : gauges.heapBytes;
  const rssHasFiles = dialect === "treydock" && version === 2;
  const extras = figuresFromFiles(view, dialect, version);
  return {
    cpu_user_seconds: gauges.totals.cpu?.userSeconds,
    cpu_system_seconds: gauges.totals.cpu?.systemSeconds,
    cpu_total_seconds: gauges.totals.cpu?.totalSeconds,
    cpus,
    memory_rss_bytes: rssHasFiles
      ? Math.max(heap + shared, gauges.heapBytes + gauges.sharedBytes + gauges.cacheBytes)
      : heap,
    memory_shmem_bytes: dialect === "jobstats" ? shared : null,
    memory_cache_bytes: gauges.cacheBytes + gauges.sharedBytes,
    memory_used_bytes: usesPeaks ? gauges.recentChargedBytes : gauges.chargedBytes,
    memory_total_bytes: job.requestedBytes ?? NO_LIMIT,
    ...extras,
    exporter_collect_error: extras.memory_fail_count === null ? 1 : null,
  };
}

/** Formats a dialect's series. Pass only running jobs, because those exporters show no others. */
export function dialectMetrics(jobs: JobView[], options: DialectOptions): string {
  const isTreydock = options.dialect === "treydock";
  const families = new Map<string, Sample[]>();
  const add = (name: string, sample: Sample): void => {
    const samples = families.get(name) ?? [];
    samples.push(sample);
    families.set(name, samples);
  };
  for (const view of jobs) {
    const { job, place, cpuList } = view;
    const own = labels(isTreydock ? { cgroup: place.path } : { jobid: job.id, step: "", task: "" });
    for (const [name, value] of Object.entries(figuresOf(view, options))) add(name, [own, value]);

    const owner = labels({ jobid: job.id, uid: job.uid ?? "", username: job.user ?? "" });
    add("info", [isTreydock ? `${own},${owner}` : owner, 1]);
    if (!isTreydock) add("uid", [labels({ jobid: job.id }), job.uid]);
    if (cpuList) add("cpu_info", [`${own},${labels({ cpus: cpuList.join() })}`, 1]);
  }
  return Array.from(families, ([name, samples]) => {
    const type = isTreydock && name.endsWith("_seconds") ? "counter" : "gauge";
    return family(`cgroup_${name}`, type, `As in the ${options.dialect} dialect.`, samples);
  }).join("");
}
