// The settings of the PBS memory policy.
import { BOOLEAN, oneOf, PATH, size, time, UNBOUNDED, whole, wholeNumber } from "../../base/settings/kinds.js";
import { type SettingsOf, setting } from "../../base/settings/setting.js";
import { DAY_MS, GiB, HOUR_MS, KiB, MINUTE_MS } from "../../base/units.js";
import { POLICIES } from "../decide.js";

/** A bare 300000 would be bytes here, and KiB to someone who comes from Maui, so a size needs its unit. */
const sizeUpTo = (mostBytes: number) => whole(size(KiB, mostBytes, { needsUnit: true }));

/** These settings govern one pass, whether the command or the library makes it. */
export const POLICY_SETTINGS = {
  /** The memory that a job is given beyond its usage. */
  incrementBytes: setting(sizeUpTo(1024 * GiB), {
    default: 300_000 * KiB,
    key: "policy.increment",
    flag: "--increment <size>",
    help: "what a job is given beyond its usage",
  }),
  /** No job is given more than this, over all its nodes. The `resources_max` of PBS bounds it too. */
  ceilingBytes: setting(sizeUpTo(UNBOUNDED), {
    default: null,
    key: "policy.ceiling",
    flag: "--ceiling <size>",
    help: "give no job more than this in all",
    defaultHelp: "only the resources_max of its queue and of the server",
  }),
  /** What becomes of a job that there is no room for. A job that may not be rerun always waits. */
  policy: setting(oneOf(POLICIES), {
    default: "wait",
    key: "policy.policy",
    flag: "--policy <name>",
    help: `for a job that there is no room for: ${POLICIES.join(" or ")}`,
  }),
  /** How long a job waits for room before it is requeued. */
  maxWaitMs: setting(time(0, 365 * DAY_MS), {
    default: 12 * HOUR_MS,
    key: "policy.max_wait",
    flag: "--max-wait <time>",
    help: "how long a job waits for room before it is requeued",
  }),
  /** Also resume jobs that were not suspended for their memory. */
  resumeOthers: setting(BOOLEAN, {
    default: false,
    key: "policy.resume_others",
    flag: "--resume-others",
    help: "also resume jobs that were not suspended for their memory",
  }),
  /** Decide, but change nothing, write nothing and send nothing. */
  dryRun: setting(BOOLEAN, {
    default: false,
    key: "policy.dry_run",
    flag: "--dry-run",
    help: "say what would be done; change, write and send nothing",
  }),
  /** The folder in which the journal is kept. */
  stateDir: setting(PATH, {
    default: "/var/lib/jobgauge-memory-policy",
    key: "policy.state_dir",
    flag: "--state-dir <dir>",
    help: "where the journal is kept",
  }),
};

/** These settings are the command's alone, which repeats the pass and logs it. */
export const DAEMON_SETTINGS = {
  // The hook takes a journal that is an hour old to mean that the policy has stopped, so the interval stays below that.
  intervalMs: setting(time(100, 30 * MINUTE_MS), {
    default: MINUTE_MS,
    key: "policy.interval",
    flag: "--interval <time>",
    help: "between passes",
  }),
  errorLimit: setting(wholeNumber(1, 1_000_000), {
    default: 10,
    key: "policy.error_limit",
    flag: "--error-limit <count>",
    help: "stop when this many passes in a row have failed",
  }),
  verbosity: setting(oneOf(["quiet", "normal", "debug"]), {
    default: "normal",
    key: "policy.verbosity",
    flag: "--verbosity <level>",
    help: "quiet: problems; normal: and decisions; debug: and commands",
  }),
};

export type PolicySettings = SettingsOf<typeof POLICY_SETTINGS>;
export type DaemonSettings = SettingsOf<typeof DAEMON_SETTINGS>;
