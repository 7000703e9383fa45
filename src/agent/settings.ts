// The settings of the agent and of its history.
import {
  BOOLEAN,
  kind,
  listOf,
  oneOf,
  orNull,
  PATH,
  share,
  size,
  text,
  time,
  wholeNumber,
} from "../base/settings/kinds.js";
import { type SettingsOf, setting } from "../base/settings/setting.js";
import { DAY_MS, GiB, HOUR_MS, KiB, MINUTE_MS, SECOND_MS } from "../base/units.js";
import { parseCpuList } from "../core/linux/cgroup/cpuset.js";
import { SAMPLING_SETTINGS } from "../core/sampling/settings.js";
import { DEFAULT_STATE_DIR } from "./history/layout.js";

const DIALECTS = ["treydock", "jobstats"] as const;
export type Dialect = (typeof DIALECTS)[number];

/** Reads an address like 9306, :9306, node1:9306 or [::1]:9306, or gives null. A port with no host is on loopback. */
export function parseListen(address: string): { host: string; port: number } | null {
  const [, name, bracketed, port] = /^(?:(?:([\w.-]*)|\[([\da-f:.]+)\]):)?(\d{1,5})$/i.exec(address.trim()) ?? [];
  return port === undefined || Number(port) > 65_535
    ? null
    : { host: name || bracketed || "127.0.0.1", port: Number(port) };
}

const ADDRESS = text("an address such as 127.0.0.1:9306", (given) => parseListen(given) !== null);

const USER = text("a user's name or uid");

const CPU_LIST = kind({
  expected: "a list of CPUs such as 0 or 0-1,8",
  accepts: (cpus) => Array.isArray(cpus) && cpus.length > 0,
  parse: (given) => parseCpuList(given.replaceAll(" ", "")),
});

/** A pattern is matched against paths within the hierarchy, so one that begins with the mount would match nothing. */
const PATTERN = text(
  "a cgroup's path, such as /system.slice/docker-*.scope",
  (given) => given.startsWith("/") && !given.startsWith("/sys/fs/cgroup"),
);

export const AGENT_SETTINGS = {
  /** Where to serve /metrics, as HOST:PORT. Port 0 is any free one, and null is nowhere. */
  listen: setting(orNull(ADDRESS), {
    default: "127.0.0.1:9306",
    key: "agent.listen",
    flag: "--listen <address>",
    help: "where to serve /metrics",
  }),
  /** A file that holds the token which a scraper on another host must send. With null, it needs none. */
  tokenFile: setting(PATH, {
    default: null,
    key: "agent.token_file",
    flag: "--token-file <file>",
    help: "serve other hosts only if they send the bearer token in this file",
  }),
  /** The local users, by name or uid, who see every job in /metrics, as root and system accounts do. */
  metricsReaders: setting(listOf("users' names", USER, USER.read), {
    default: [],
    key: "agent.metrics_readers",
    flag: "--metrics-reader <user>",
    help: "let this local user see every job in /metrics; may be repeated",
  }),
  /** The folder in which history is kept. */
  stateDir: setting(PATH, {
    default: DEFAULT_STATE_DIR,
    key: "history.state_dir",
    flag: "--state-dir <dir>",
    help: "where history is kept",
  }),
  /** The share of one core that the whole process may use, averaged over ten seconds. */
  cpuBudget: setting(share(0.001, 1), {
    default: 0.05,
    key: "agent.cpu_budget",
    flag: "--cpu-budget <share>",
    help: "of one core, for the whole agent",
  }),
  /** The CPUs to keep the sampling thread to. If the list is empty, the thread may run on any. */
  pinCpus: setting(listOf("CPU numbers", wholeNumber(0, 99_999), CPU_LIST.read), {
    default: [],
    key: "agent.pin",
    flag: "--pin <cpus>",
    help: "keep the sampling thread to these CPUs",
  }),
  /** Cgroup paths to follow as jobs, besides the schedulers'. `*` stays within a name, and `**` does not. */
  patterns: setting(listOf("cgroup paths that begin with /, without /sys/fs/cgroup", PATTERN, PATTERN.read), {
    default: [],
    key: "agent.patterns",
    flag: "--pattern <path>",
    help: "also follow the cgroups that match this, with * and **; may be repeated",
  }),
  /** Look for jobs only beneath this folder. */
  cgroupRoot: setting(PATH, {
    default: null,
    key: "agent.cgroup_root",
    flag: "--cgroup-root <dir>",
    help: "look for jobs only beneath this folder",
  }),
  /** Also serve the series of this exporter. */
  dialect: setting(oneOf(DIALECTS), {
    default: null,
    key: "agent.dialect",
    flag: "--dialect <name>",
    help: `also serve the series of an exporter: ${DIALECTS.join(" or ")}`,
  }),
  /** Whether the dialect reports the recent peak of memory, and not the memory at the instant of the scrape. */
  dialectPeaks: setting(BOOLEAN, {
    default: false,
    key: "agent.dialect_peaks",
    flag: "--dialect-peaks",
    help: "give the dialect the recent peak of memory, and not the instant's",
  }),
  /** How long a spike stays in the recent peak. */
  recentWindowMs: setting(time(SECOND_MS, DAY_MS), {
    default: MINUTE_MS,
    key: "agent.recent_window",
    flag: "--recent-window <time>",
    help: "how long a spike stays in the recent peak",
  }),
  /** How long a finished job stays in the metrics. */
  lingerMs: setting(time(0, DAY_MS), {
    default: 5 * MINUTE_MS,
    key: "agent.linger",
    flag: "--linger <time>",
    help: "how long a finished job stays in the metrics",
  }),
  /** The time between searches for jobs that inotify did not report. */
  rescanMs: setting(time(100, HOUR_MS), {
    default: 10 * SECOND_MS,
    key: "agent.rescan",
    flag: "--rescan <time>",
    help: "between searches for jobs that inotify missed",
  }),
  /** Whether to ask Slurm or PBS for each job's name, request and state. */
  askScheduler: setting(BOOLEAN, {
    default: true,
    key: "agent.ask_scheduler",
    flag: "--no-ask-scheduler",
    help: "run none of the scheduler's commands, and go by the cgroups alone",
  }),
  /** Slurm's commands. */
  squeue: setting(PATH, { default: "squeue", key: "agent.squeue" }),
  scontrol: setting(PATH, { default: "scontrol", key: "agent.scontrol" }),
  /** Whether to share the node's energy among its jobs. */
  energy: { ...SAMPLING_SETTINGS.energy, key: "energy.enabled" },
  /** Whether to read the GPUs of each job. */
  gpu: { ...SAMPLING_SETTINGS.gpu, key: "gpu.enabled" },
  /** How long a finished job stays in this host's history. */
  maxAgeMs: setting(time(SECOND_MS, 36_500 * DAY_MS), {
    default: 90 * DAY_MS,
    key: "history.max_age",
    flag: "--max-age <time>",
    help: "how long a finished job is kept",
  }),
  /** The most space that this host's finished jobs may take. */
  maxBytes: setting(size(KiB), {
    default: GiB,
    key: "history.max_size",
    flag: "--max-size <size>",
    help: "how much of this host's finished jobs is kept",
  }),
};

export type AgentSettings = SettingsOf<typeof AGENT_SETTINGS>;
