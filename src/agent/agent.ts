import { hostname } from "node:os";
import { JobgaugeError, reasonOf } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { prepareToRunPrograms } from "../base/program.js";
import { defaultsOf } from "../base/settings/setting.js";
import { PBS_SETTINGS, type PbsSettings } from "../clients/pbs/settings.js";
import { type CgroupHost, type CgroupPath, readCgroupHost } from "../core/linux/cgroup/host.js";
import { cgroupAtDir } from "../core/linux/cgroup/locate.js";
import { memoryVersion } from "../core/linux/cgroup/memory-files.js";
import { findEnergySources } from "../core/linux/energy/sources.js";
import { Sampler } from "../core/sampling/sampler.js";
import { ANY_SCHEDULER } from "../core/schedulers/jobs.js";
import type { Guard } from "../rescue/guard/guard.js";
import { History } from "./history/history.js";
import { HostFolder } from "./history/host-folder.js";
import { readLeftovers } from "./history/leftovers.js";
import { Discovery } from "./jobs/discovery.js";
import { Enquirer } from "./jobs/enquirer.js";
import { FollowedJobs, type Warn } from "./jobs/followed-jobs.js";
import { gpusOfNode } from "./jobs/gpus.js";
import { informantsOf } from "./jobs/informants.js";
import { Matcher } from "./jobs/matcher.js";
import { accessOf, type Viewer } from "./metrics/access.js";
import { dialectMetrics } from "./metrics/dialects.js";
import { gpuMetrics } from "./metrics/gpu-metrics.js";
import { guardMetrics } from "./metrics/guard-metrics.js";
import { healthMetrics } from "./metrics/health.js";
import { jobMetrics } from "./metrics/job-metrics.js";
import type { JobView } from "./metrics/job-view.js";
import { type MetricsServer, serveMetrics } from "./metrics/server.js";
import type { AgentSettings } from "./settings.js";

/** The time between searches for jobs while inotify is unavailable, or while a job that was found cannot be read. */
const FAST_RESCAN_MS = 1000;
/** A search takes at most a fifth of the CPU budget. */
const SEARCH_SHARE = 0.2;
/** A scrape waits this long at most for the history to reach the disk. */
const SCRAPE_FLUSH_TIMEOUT_MS = 50;
const CLOSE_TIMEOUT_MS = 10_000;
const REPEAT_WARNING_MS = 600_000;
const MOST_KINDS_OF_WARNING = 100;

/** A problem that lasts is logged again every ten minutes, and not for every job that meets it. */
function warnSparingly(log: (line: string) => void): Warn {
  const loggedAtMs = new Map<string, number>();
  return (problem, example) => {
    if (performance.now() - (loggedAtMs.get(problem) ?? -Infinity) < REPEAT_WARNING_MS) return;
    if (loggedAtMs.size >= MOST_KINDS_OF_WARNING) loggedAtMs.clear();
    loggedAtMs.set(problem, performance.now());
    log(printable(`warning: ${problem}${example === undefined ? "" : ` (${example})`}`));
  };
}

function rootOf(host: CgroupHost, dir: string | null): CgroupPath {
  if (dir !== null) return cgroupAtDir(host, dir).memory;
  const mount = host.memory?.mounts[0];
  if (mount) return { path: mount.root, dir: mount.mountPoint };
  throw new JobgaugeError(
    "TARGET_NOT_FOUND",
    'this host has no memory cgroups, so no job can be found; see "jobgauge doctor"',
  );
}

function startSampler({ cpuBudget, pinCpus }: AgentSettings, guard: Guard | null): Sampler {
  const sampler = new Sampler({ share: cpuBudget, coversProcess: true, exemptClock: guard?.cpuClock });
  try {
    if (pinCpus.length > 0) sampler.native.pin(pinCpus);
    return sampler;
  } catch (cause) {
    sampler.close();
    const message = `cannot pin the sampling thread to CPU ${pinCpus.join()}: ${reasonOf(cause)}; this process may use none of them`;
    throw new JobgaugeError("BAD_OPTION", message, { cause });
  }
}

interface Parts {
  host: CgroupHost;
  root: CgroupPath;
  sampler: Sampler;
  history: History;
  jobs: FollowedJobs;
  enquirer: Enquirer;
  guard: Guard | null;
  warn: Warn;
}

/** Follows every job on this node. The agent only reads the jobs' cgroups; the guard, if there is one, changes them. */
export class NodeAgent {
  readonly #settings: AgentSettings;
  readonly #parts: Parts;
  readonly #discovery: Discovery;
  #server: MetricsServer | undefined;
  #timer: NodeJS.Timeout | undefined;
  #searchedAtMs = 0;
  #searchCostMs = 0;
  #closing: Promise<boolean> | undefined;

  static async start(
    settings: AgentSettings,
    log: (line: string) => void,
    pbs: PbsSettings = defaultsOf(PBS_SETTINGS),
    startGuard?: (host: CgroupHost, root: CgroupPath) => Promise<Guard | null>,
  ): Promise<NodeAgent> {
    const warn = warnSparingly(log);
    const host = readCgroupHost();
    const root = rootOf(host, settings.cgroupRoot);
    const history = new History(new HostFolder(settings.stateDir, hostname()), settings, warn, log);
    let agent: NodeAgent | undefined;
    let guard: Guard | null = null;
    try {
      guard = (await startGuard?.(host, root)) ?? null;
      if (settings.askScheduler) await prepareToRunPrograms();
      const leftovers = await readLeftovers(history, warn);
      const sampler = startSampler(settings, guard);
      const meter = settings.energy ? findEnergySources(process.env).meter : null;
      const enquirer = new Enquirer((signal) => informantsOf(settings, pbs, signal), warn);
      const context = {
        host,
        sampler,
        history,
        meter,
        gpus: gpusOfNode(settings),
        guard,
        enquirer,
        recentWindowSeconds: settings.recentWindowMs / 1000,
      };
      const jobs = new FollowedJobs(context, leftovers, settings.lingerMs, warn);
      agent = new NodeAgent(settings, { host, root, sampler, history, jobs, enquirer, guard, warn });
      await agent.#begin();
      return agent;
    } catch (error) {
      if (!agent) guard?.close();
      await (agent ? agent.close() : history.close(CLOSE_TIMEOUT_MS));
      throw error;
    }
  }

  private constructor(settings: AgentSettings, parts: Parts) {
    this.#settings = settings;
    this.#parts = parts;
    this.#discovery = new Discovery(parts.root, new Matcher(settings.patterns), parts.jobs);
  }

  /** The address at which /metrics is served, as HOST:PORT, or null if it is not served. */
  get address(): string | null {
    return this.#server?.address ?? null;
  }

  /** Settles if the state folder has been removed and cannot be made again. The agent goes on trying. */
  get historyLost(): Promise<void> {
    return this.#parts.history.lost;
  }

  /** Counts the loss of the state folder that made the last agent stop. */
  countEarlierLoss(): void {
    this.#parts.history.health.dropped++;
  }

  async metrics(viewer: Viewer = "all"): Promise<string> {
    const { host, sampler, history, jobs, enquirer, guard } = this.#parts;
    const { dialect, dialectPeaks, cpuBudget } = this.#settings;
    // The peaks are saved before they are served, so that a crash cannot take back one that Prometheus has seen.
    sampler.takePeaks();
    await history.flush(SCRAPE_FLUSH_TIMEOUT_MS);
    if (this.#closing) throw new JobgaugeError("ABORT_ERR", "the agent has been closed");

    const views = jobs.views();
    const isVisible = ({ job }: JobView): boolean => viewer === "all" || job.uid === viewer;
    const [running, finished] = [views.running.filter(isVisible), views.finished.filter(isVisible)];
    const visibleIds = viewer === "all" ? null : new Set(running.map(({ job }) => job.id));
    const version = memoryVersion(host);
    const health = {
      jobs: views.running.length,
      jobs_unreadable: jobs.unreadableCount,
      jobs_finished_total: jobs.counts.finished,
      jobs_missed_total: jobs.counts.missed,
      job_roots: this.#discovery.jobRootCount,
      inotify_up: this.#discovery.isWatching ? 1 : 0,
      scheduler_calls_total: enquirer.counts.calls,
      scheduler_errors_total: enquirer.counts.errors,
      cpu_budget_ratio: cpuBudget,
      interval_stretch_ratio: sampler.native.stretch(),
      history_bytes: history.storedBytes,
      history_unsaved_bytes: history.health.unsavedBytes,
      history_errors_total: history.health.errors,
      history_dropped_total: history.health.dropped,
    };
    return (
      jobMetrics(running, finished) +
      gpuMetrics([...running, ...finished]) +
      (dialect ? dialectMetrics(running, { dialect, version, usesPeaks: dialectPeaks }) : "") +
      (guard ? guardMetrics(guard.view(), visibleIds) : "") +
      healthMetrics(health, host.procDir)
    );
  }

  /** Saves the running jobs for the next agent. Returns false if a write is stuck on the disk. */
  close(): Promise<boolean> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #begin(): Promise<void> {
    const { listen } = this.#settings;
    const { host, warn } = this.#parts;
    if (listen !== null) {
      const access = accessOf(this.#settings, host.procDir);
      this.#server = await serveMetrics(listen, access, (viewer) => this.metrics(viewer), warn);
      if (this.#settings.tokenFile === null && !/^(127\.|\[::1\])/.test(this.#server.address)) {
        warn(`anyone on another host who can reach ${this.#server.address} sees every job; set agent.token_file`);
      }
    }
    this.#search();
    // This timer is what keeps the process alive.
    this.#timer = setInterval(() => this.#searchIfDue(), Math.min(this.#settings.rescanMs, FAST_RESCAN_MS));
    if (this.#discovery.jobRootCount > 0) return;
    warn(
      `nothing can match yet: beneath ${this.#parts.root.dir} there is no cgroup of ${ANY_SCHEDULER}, and none that a ` +
        "pattern leads to. A scheduler may make its own with the first job. For services and containers, give --pattern.",
    );
  }

  #search(): void {
    const { jobs, warn } = this.#parts;
    jobs.searched(this.#discovery.scan());
    this.#searchedAtMs = performance.now();
    if (!this.#discovery.isWatching)
      warn("inotify cannot be had, so short jobs can be missed; see fs.inotify.max_user_watches");
  }

  #searchIfDue(): void {
    const { rescanMs, cpuBudget } = this.#settings;
    const isUrgent = !this.#discovery.isWatching || this.#parts.jobs.unreadableCount > 0;
    const affordableMs = Math.min(this.#searchCostMs / (cpuBudget * SEARCH_SHARE), 60_000);
    const began = performance.now();
    void this.#parts.history.check();
    if (began - this.#searchedAtMs < Math.max(isUrgent ? 0 : rescanMs - FAST_RESCAN_MS, affordableMs)) return;
    this.#search();
    this.#searchCostMs = performance.now() - began;
  }

  async #close(): Promise<boolean> {
    const { sampler, history, jobs, guard } = this.#parts;
    clearInterval(this.#timer);
    this.#discovery.close();
    guard?.catchUp();
    await jobs.close();
    sampler.close();
    guard?.close();
    await this.#server?.close();
    return history.close(CLOSE_TIMEOUT_MS);
  }
}
