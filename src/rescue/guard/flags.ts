// Each setting of the guard, as a key of the configuration file and for some as a flag of the agent.

import { oneOf, onOrOff, path, ranged, type SettingsTable, text } from "../../base/settings/flags.js";
import { MiB, parseBytes, parseMilliseconds, parseShare } from "../../base/units.js";
import { POLICIES } from "../decide.js";
import { DEFAULT_GUARD_SETTINGS, type GuardSettings } from "./settings.js";

const size = ranged([MiB, Number.MAX_SAFE_INTEGER], parseBytes, "a size of at least 1M");

const ceiling = text(
  "a share of the request from 100% to 10000%, or a size",
  (given): GuardSettings["ceiling"] | null => {
    if (!given.endsWith("%")) return { bytes: size(given) };
    const timesRequest = parseShare(given);
    return timesRequest >= 1 && timesRequest <= 100 ? { timesRequest } : null;
  },
);

export const GUARD_TABLE: SettingsTable<GuardSettings> = {
  poolBytes: [
    "guard.pool",
    "--guard-pool <size>",
    "turn the guard on, with this much memory to lend to jobs that outgrow their limits",
    size,
  ],
  ceiling: [
    "guard.ceiling",
    "--guard-ceiling <limit>",
    "the most that a job's limit may become: a size, or a share of its request (default: 200%)",
    ceiling,
  ],
  maxWaitMs: [
    "guard.max_wait",
    "--guard-max-wait <time>",
    "how long a job stays frozen while the pool is empty (default: 10m)",
    ranged([100, 7 * 86_400_000], parseMilliseconds, "a time from 100ms to 7d"),
  ],
  dryRun: ["guard.dry_run", "--guard-dry-run", "have the guard log what it would do, and do nothing", onOrOff],
  stateDir: [
    "guard.state_dir",
    "--guard-state-dir <dir>",
    `where the guard keeps its journal (default: ${DEFAULT_GUARD_SETTINGS.stateDir})`,
    path,
  ],
  incrementBytes: ["guard.increment", null, "what a loan gives beyond the margin", size],
  marginBytes: ["guard.margin", null, "how close to its limit a job gets a loan", size],
  policy: ["guard.policy", null, "what becomes of a job when the pool is empty", oneOf(POLICIES)],
  squeue: ["guard.squeue", null, "Slurm's squeue", path],
  scontrol: ["guard.scontrol", null, "Slurm's scontrol", path],
};
