import { GiB } from "../base/units.js";
import { DEFAULT_STATE_DIR } from "./history/layout.js";

export const DIALECTS = ["treydock", "jobstats"] as const;
export type Dialect = (typeof DIALECTS)[number];

export interface AgentSettings {
  /** Where to serve /metrics, as HOST:PORT. Port 0 is any free one, and null is nowhere. */
  listen: string | null;
  stateDir: string;
  /** The share of one core that the whole process may use, averaged over ten seconds. */
  cpuBudget: number;
  /** The CPUs to keep the sampling thread to. With none, any. */
  pinCpus: number[];
  /** Cgroup paths to follow as jobs, besides the schedulers'. `*` stays within a name, and `**` does not. */
  patterns: string[];
  /** Look for jobs only beneath this folder. */
  cgroupRoot: string | null;
  /** Also serve the series of this exporter. */
  dialect: Dialect | null;
  /** Whether the dialect's memory is the recent peak, and not that of the instant. */
  dialectPeaks: boolean;
  /** How long a spike stays in the recent peak. */
  recentWindowMs: number;
  /** How long a finished job stays in the metrics. */
  lingerMs: number;
  /** Between searches for jobs that inotify did not report. */
  rescanMs: number;
  /** Whether to share the node's energy among its jobs. */
  energy: boolean;
  /** Otherwise it is looked for on PATH. */
  nvidiaSmi: string | null;
  /** The limits of this host's finished jobs. */
  maxAgeMs: number;
  maxBytes: number;
}

export const DEFAULT_SETTINGS: AgentSettings = {
  listen: "127.0.0.1:9306",
  stateDir: DEFAULT_STATE_DIR,
  cpuBudget: 0.05,
  pinCpus: [],
  patterns: [],
  cgroupRoot: null,
  dialect: null,
  dialectPeaks: false,
  recentWindowMs: 60_000,
  lingerMs: 300_000,
  rescanMs: 10_000,
  energy: true,
  nvidiaSmi: null,
  maxAgeMs: 90 * 86_400_000,
  maxBytes: GiB,
};

/** The least and the most of each number. */
export const RANGES = {
  cpuBudget: [0.001, 1],
  recentWindowMs: [1000, 86_400_000],
  lingerMs: [0, 86_400_000],
  rescanMs: [100, 3_600_000],
  maxAgeMs: [1000, 36_500 * 86_400_000],
  maxBytes: [1024, Number.MAX_SAFE_INTEGER],
} as const;

/** A port with no host is on loopback. Null unless it is like 9306, :9306, node1:9306 or [::1]:9306. */
export function parseListen(text: string): { host: string; port: number } | null {
  const [, name, bracketed, port] = /^(?:(?:([\w.-]*)|\[([\da-f:.]+)\]):)?(\d{1,5})$/i.exec(text.trim()) ?? [];
  return port === undefined || Number(port) > 65_535
    ? null
    : { host: name || bracketed || "127.0.0.1", port: Number(port) };
}
