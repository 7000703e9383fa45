// The settings of the guard, and the limits that they come to for one job.
import type { Terms } from "../../base/addon/guard-types.js";
import { BOOLEAN, kind, oneOf, PATH, size, time } from "../../base/settings/kinds.js";
import { defaultsOf, type SettingsOf, setting } from "../../base/settings/setting.js";
import { DAY_MS, MINUTE_MS, MiB, parseShare, spellShare } from "../../base/units.js";
import { POLICIES } from "../decide.js";

const SIZE = size(MiB);

const CEILING = kind<{ timesRequest: number } | { bytes: number }>({
  expected: "a share of the request from 100% to 10000%, or a size",
  accepts(ceiling) {
    const { timesRequest, bytes } = Object(ceiling);
    return SIZE.accepts(bytes) || (timesRequest >= 1 && timesRequest <= 100);
  },
  parse: (given) => (given.endsWith("%") ? { timesRequest: parseShare(given) } : { bytes: SIZE.read(given) }),
  spell: (ceiling) => ("bytes" in ceiling ? SIZE.spell(ceiling.bytes) : spellShare(ceiling.timesRequest)),
});

/** The guard runs inside the agent, so these flags are the agent's. */
export const GUARD_SETTINGS = {
  /** The pool is memory that the scheduler does not hand out. With null, there is no guard. */
  poolBytes: setting(SIZE, {
    default: null,
    key: "guard.pool",
    flag: "--guard-pool <size>",
    help: "turn the guard on, with this much memory to lend to jobs that outgrow their limits",
  }),
  ceiling: setting(CEILING, {
    default: { timesRequest: 2 },
    key: "guard.ceiling",
    flag: "--guard-ceiling <limit>",
    help: "the most that a job's limit may become: a size, or a share of its request",
  }),
  maxWaitMs: setting(time(100, 7 * DAY_MS), {
    default: 10 * MINUTE_MS,
    key: "guard.max_wait",
    flag: "--guard-max-wait <time>",
    help: "how long a job stays frozen while the pool is empty",
  }),
  dryRun: setting(BOOLEAN, {
    default: false,
    key: "guard.dry_run",
    flag: "--guard-dry-run",
    help: "have the guard log what it would do, and do nothing",
  }),
  stateDir: setting(PATH, {
    // Nothing in the journal matters after a boot, and a freeze must not wait for a disk.
    default: "/run/jobgauge",
    key: "guard.state_dir",
    flag: "--guard-state-dir <dir>",
    help: "where the guard keeps its journal",
  }),
  /** The memory that a loan gives beyond the margin. */
  incrementBytes: setting(SIZE, { default: 128 * MiB, key: "guard.increment" }),
  /** The least distance from its limit at which a job gets a loan. */
  marginBytes: setting(SIZE, { default: 64 * MiB, key: "guard.margin" }),
  /** What becomes of a job when the pool is empty. */
  policy: setting(oneOf(POLICIES), { default: "wait", key: "guard.policy" }),
  /** With null, the guard runs the same commands as the agent. */
  squeue: setting(PATH, { default: null, key: "guard.squeue" }),
  scontrol: setting(PATH, { default: null, key: "guard.scontrol" }),
};

export type GuardSettings = SettingsOf<typeof GUARD_SETTINGS>;

export const DEFAULT_GUARD_SETTINGS = defaultsOf(GUARD_SETTINGS);

/** In huge pages a CPU adds from 5 to over 30 MiB a millisecond, and several share the bandwidth of memory. */
const MARGIN_PER_CPU_BYTES = 8 * MiB;
const MOST_CPUS = 32;
/** Page tables take a 512th of the heap, and on v1 are counted only from time to time. */
const UNSEEN_SHARE = 1 / 256;

export function termsFor(requestedBytes: number, cpus: number | null, settings: GuardSettings): Terms {
  const { ceiling, incrementBytes } = settings;
  const forGrowth = Math.max(settings.marginBytes, Math.min(cpus ?? 1, MOST_CPUS) * MARGIN_PER_CPU_BYTES);
  return {
    requestedBytes,
    ceilingBytes: Math.floor("bytes" in ceiling ? ceiling.bytes : requestedBytes * ceiling.timesRequest),
    marginBytes: Math.floor(Math.min(forGrowth, requestedBytes / 4) + requestedBytes * UNSEEN_SHARE),
    incrementBytes,
  };
}
