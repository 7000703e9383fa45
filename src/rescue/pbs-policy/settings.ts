import { GiB, KiB } from "../../base/units.js";
import type { Rules } from "../decide.js";

export const VERBOSITIES = ["quiet", "normal", "debug"] as const;

export interface PolicySettings extends Rules {
  /** No job is given more than this, over all its nodes. */
  ceilingBytes: number | null;
  /** Also resume suspended jobs that have no usage yet or are within their request. */
  resumeOthers: boolean;
  /** Decide, but change nothing, write nothing and send nothing. */
  dryRun: boolean;
  stateDir: string;
}

export interface DaemonSettings {
  intervalMs: number;
  /** Failed passes in a row. */
  errorLimit: number;
  verbosity: (typeof VERBOSITIES)[number];
}

export const DEFAULT_POLICY_SETTINGS: PolicySettings = {
  incrementBytes: 300_000 * KiB,
  policy: "wait",
  maxWaitMs: 12 * 3_600_000,
  ceilingBytes: null,
  resumeOthers: false,
  dryRun: false,
  stateDir: "/var/lib/jobgauge-memory-policy",
};

export const DEFAULT_DAEMON_SETTINGS: DaemonSettings = { intervalMs: 60_000, errorLimit: 10, verbosity: "normal" };

/** The least and the most of each number. */
export const RANGES = {
  incrementBytes: [KiB, 1024 * GiB],
  maxWaitMs: [0, 365 * 86_400_000],
  ceilingBytes: [KiB, Number.MAX_SAFE_INTEGER],
  // The hook takes a journal that is an hour old to mean that the policy has stopped.
  intervalMs: [100, 1_800_000],
  errorLimit: [1, 1_000_000],
  timeoutMs: [100, 600_000],
} as const;
