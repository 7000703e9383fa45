// Each setting of the agent, as a flag and as a key of the configuration file. A flag wins.
import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { type AgentSettings, DEFAULT_SETTINGS, DIALECTS, parseListen, RANGES } from "../agent/settings.js";
import { type Reader, readConfig } from "../support/config.js";
import { parseBytes, parseMilliseconds, parseShare } from "../support/units.js";
import { parseCpuList } from "../systems/cgroup/cpuset.js";
import { parsedBy } from "./arguments.js";

const DEFAULT_CONFIG = "/etc/jobgauge.toml";

/** `parse` gives null for text that is not what is `expected`. */
function text<T>(expected: string, parse: (text: string) => T | null): (value: unknown) => T {
  return (value) => {
    const parsed = typeof value === "string" || typeof value === "number" ? parse(String(value).trim()) : null;
    if (parsed === null) throw new Error(`expected ${expected}, but got ${JSON.stringify(value)}`);
    return parsed;
  };
}

function ranged(
  name: keyof typeof RANGES,
  parse: (text: string) => number,
  expected: string,
): (value: unknown) => number {
  const [least, most] = RANGES[name];
  return text(expected, (given) => (parse(given) >= least && parse(given) <= most ? parse(given) : null));
}

const path = text("a path", (given) => given || null);
const pattern = text("a cgroup's path, such as /system.slice/docker-*.scope", (given) =>
  given.startsWith("/") && !given.startsWith("/sys/fs/cgroup") ? given : null,
);

function onOrOff(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw new Error(`expected true or false, without quotes, but got ${JSON.stringify(value)}`);
}

type Table = {
  [Name in keyof AgentSettings]: [
    key: string,
    flag: string,
    help: string,
    read: (value: unknown) => AgentSettings[Name],
  ];
};

const TABLE: Table = {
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
    ranged("cpuBudget", parseShare, "a share from 0.1% to 100%"),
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
    text(DIALECTS.join(" or "), (given) => DIALECTS.find((dialect) => dialect === given.toLowerCase()) ?? null),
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
    ranged("recentWindowMs", parseMilliseconds, "a time from 1s to 1d"),
  ],
  lingerMs: [
    "agent.linger",
    "--linger <time>",
    "how long a finished job stays in the metrics (default: 5m)",
    ranged("lingerMs", parseMilliseconds, "a time up to 1d"),
  ],
  rescanMs: [
    "agent.rescan",
    "--rescan <time>",
    "between searches for jobs that inotify missed (default: 10s)",
    ranged("rescanMs", parseMilliseconds, "a time from 100ms to 1h"),
  ],
  maxAgeMs: [
    "history.max_age",
    "--max-age <time>",
    "how long a finished job is kept (default: 90d)",
    ranged("maxAgeMs", parseMilliseconds, "a time from 1s to 36500d"),
  ],
  maxBytes: [
    "history.max_size",
    "--max-size <size>",
    "how much of this host's finished jobs is kept (default: 1G)",
    ranged("maxBytes", parseBytes, "a size of at least 1K"),
  ],
};

function optionFor(flag: string, help: string, read: Reader): Option {
  const option = new Option(flag, help);
  if (option.isBoolean()) return option;
  return option.argParser((given: string, earlier: unknown) => {
    const value = parsedBy(read)(given);
    return Array.isArray(value) && Array.isArray(earlier) ? [...earlier, ...value] : value;
  });
}

/** Adds the flags of these settings, and --config. */
export function addSettingOptions(command: Command, wanted: (name: string) => boolean = () => true): Command {
  for (const [name, [, flag, help, read]] of Object.entries(TABLE)) {
    if (wanted(name)) command.addOption(optionFor(flag, help, read));
  }
  return command.option("--config <file>", `settings as TOML (default: ${DEFAULT_CONFIG}, if there is one)`);
}

/** Throws BAD_CONFIG. */
export function settingsOf(command: Command): AgentSettings {
  const flags = command.opts();
  const file: string | undefined = flags.config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  const readers = new Map<string, Reader>(Object.values(TABLE).map(([key, , , read]) => [key, read]));
  const configured = file === undefined ? new Map<string, unknown>() : readConfig(file, readers);
  const given = Object.entries(TABLE)
    .map(([name, [key, flag]]) => [name, flags[new Option(flag).attributeName()] ?? configured.get(key)])
    .filter(([, value]) => value !== undefined);
  return { ...DEFAULT_SETTINGS, ...Object.fromEntries(given) };
}
