// Each setting of the PBS memory policy, as a flag and as a key of the configuration file.

import { parseCount } from "../../base/command-line/arguments.js";
import { oneOf, onOrOff, path, ranged, type SettingsTable } from "../../base/settings/flags.js";
import { parseBytes, parseMilliseconds } from "../../base/units.js";
import type { PbsSettings } from "../../clients/pbs/commands.js";
import { POLICIES } from "../decide.js";
import { type DaemonSettings, DEFAULT_POLICY_SETTINGS, type PolicySettings, RANGES, VERBOSITIES } from "./settings.js";

/** A bare 300000 would be bytes here, and KiB to someone who comes from Maui. */
function parseSizeWithUnit(given: string): number {
  return /^[\d.]+$/.test(given) ? Number.NaN : parseBytes(given);
}

export const POLICY_TABLE: SettingsTable<PolicySettings & DaemonSettings> = {
  incrementBytes: [
    "policy.increment",
    "--increment <size>",
    "what a job is given beyond its usage (default: 300000K)",
    ranged(RANGES.incrementBytes, parseSizeWithUnit, "a size with its unit, from 1K to 1T"),
  ],
  ceilingBytes: [
    "policy.ceiling",
    "--ceiling <size>",
    "give no job more than this in all",
    ranged(RANGES.ceilingBytes, parseSizeWithUnit, "a size with its unit, such as 256G"),
  ],
  policy: [
    "policy.policy",
    "--policy <name>",
    "for a job that there is no room for: wait or requeue (default: wait)",
    oneOf(POLICIES),
  ],
  maxWaitMs: [
    "policy.max_wait",
    "--max-wait <time>",
    "how long a job waits for room before it is requeued (default: 12h)",
    ranged(RANGES.maxWaitMs, parseMilliseconds, "a time up to 365d"),
  ],
  resumeOthers: [
    "policy.resume_others",
    "--resume-others",
    "also resume suspended jobs that are not over their request",
    onOrOff,
  ],
  intervalMs: [
    "policy.interval",
    "--interval <time>",
    "between passes (default: 1m)",
    ranged(RANGES.intervalMs, parseMilliseconds, "a time from 100ms to 30m"),
  ],
  errorLimit: [
    "policy.error_limit",
    "--error-limit <count>",
    "stop when this many passes in a row have failed (default: 10)",
    ranged(RANGES.errorLimit, parseCount, "a whole number from 1 to 1000000"),
  ],
  dryRun: ["policy.dry_run", "--dry-run", "say what would be done; change, write and send nothing", onOrOff],
  verbosity: [
    "policy.verbosity",
    "--verbosity <level>",
    "quiet: problems; normal: and decisions; debug: and commands (default: normal)",
    oneOf(VERBOSITIES),
  ],
  stateDir: [
    "policy.state_dir",
    "--state-dir <dir>",
    `where the journal is kept (default: ${DEFAULT_POLICY_SETTINGS.stateDir})`,
    path,
  ],
};

export const PBS_TABLE: SettingsTable<PbsSettings> = {
  binDir: ["pbs.bin_dir", "--pbs-bin <dir>", "the folder of qstat and the rest (default: look on PATH)", path],
  diagnose: ["pbs.diagnose", "--diagnose <file>", "Maui's diagnose or Moab's mdiag (default: look on PATH)", path],
  timeoutMs: [
    "pbs.timeout",
    null,
    "for each command",
    ranged(RANGES.timeoutMs, parseMilliseconds, "a time from 100ms to 10m"),
  ],
};
