// Each setting of the agent, as a flag and as a key of the configuration file.

import { oneOf, onOrOff, path, ranged, type SettingsTable, text } from "../base/settings/flags.js";
import { parseBytes, parseMilliseconds, parseShare } from "../base/units.js";
import { parseCpuList } from "../core/linux/cgroup/cpuset.js";
import { type AgentSettings, DEFAULT_SETTINGS, DIALECTS, parseListen, RANGES } from "./settings.js";

const pattern = text("a cgroup's path, such as /system.slice/docker-*.scope", (given) =>
  given.startsWith("/") && !given.startsWith("/sys/fs/cgroup") ? given : null,
);

export const AGENT_TABLE: SettingsTable<AgentSettings> = {
  listen: [
    "agent.listen",
    "--listen <address>",
    "where to serve /metrics (default: 127.0.0.1:9306)",
    text("an address such as 127.0.0.1:9306", (given) => parseListen(given) && given),
  ],
  stateDir: [
    "history.state_dir",
    "--state-dir <dir>",
    `where history is kept (default: ${DEFAULT_SETTINGS.stateDir})`,
    path,
  ],
  cpuBudget: [
    "agent.cpu_budget",
    "--cpu-budget <share>",
    "of one core, for the whole agent (default: 5%)",
    ranged(RANGES.cpuBudget, parseShare, "a share from 0.1% to 100%"),
  ],
  pinCpus: [
    "agent.pin",
    "--pin <cpus>",
    "keep the sampling thread to these CPUs",
    (value) =>
      text("a list of CPUs such as 0 or 0-1,8", (given) => {
        const cpus = parseCpuList(given.replaceAll(" ", ""));
        return cpus?.length ? cpus : null;
      })(Array.isArray(value) ? value.join() : value),
  ],
  patterns: [
    "agent.patterns",
    "--pattern <path>",
    "also follow the cgroups that match this, with * and **; may be repeated",
    (value) => [value].flat().map(pattern),
  ],
  cgroupRoot: ["agent.cgroup_root", "--cgroup-root <dir>", "look for jobs only beneath this folder", path],
  dialect: [
    "agent.dialect",
    "--dialect <name>",
    `also serve the series of an exporter: ${DIALECTS.join(" or ")}`,
    oneOf(DIALECTS),
  ],
  dialectPeaks: [
    "agent.dialect_peaks",
    "--dialect-peaks",
    "give the dialect the recent peak of memory, and not the instant's",
    onOrOff,
  ],
  recentWindowMs: [
    "agent.recent_window",
    "--recent-window <time>",
    "how long a spike stays in the recent peak (default: 1m)",
    ranged(RANGES.recentWindowMs, parseMilliseconds, "a time from 1s to 1d"),
  ],
  lingerMs: [
    "agent.linger",
    "--linger <time>",
    "how long a finished job stays in the metrics (default: 5m)",
    ranged(RANGES.lingerMs, parseMilliseconds, "a time up to 1d"),
  ],
  rescanMs: [
    "agent.rescan",
    "--rescan <time>",
    "between searches for jobs that inotify missed (default: 10s)",
    ranged(RANGES.rescanMs, parseMilliseconds, "a time from 100ms to 1h"),
  ],
  energy: ["energy.enabled", "--no-energy", "read no energy counters, and do not run nvidia-smi", onOrOff],
  nvidiaSmi: ["energy.nvidia_smi", null, "", path],
  maxAgeMs: [
    "history.max_age",
    "--max-age <time>",
    "how long a finished job is kept (default: 90d)",
    ranged(RANGES.maxAgeMs, parseMilliseconds, "a time from 1s to 36500d"),
  ],
  maxBytes: [
    "history.max_size",
    "--max-size <size>",
    "how much of this host's finished jobs is kept (default: 1G)",
    ranged(RANGES.maxBytes, parseBytes, "a size of at least 1K"),
  ],
};
