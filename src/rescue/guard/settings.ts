import type { Terms } from "../../base/addon/guard-types.js";
import { MiB } from "../../base/units.js";
import type { Rules } from "../decide.js";

export interface GuardSettings extends Rules {
  /** Memory that the scheduler does not hand out. Null is no guard. */
  poolBytes: number | null;
  /** The most that a job's limit may become. */
  ceiling: { timesRequest: number } | { bytes: number };
  /** The least distance from its limit at which a job gets a loan. */
  marginBytes: number;
  dryRun: boolean;
  stateDir: string;
  squeue: string;
  scontrol: string;
}

export const DEFAULT_GUARD_SETTINGS: GuardSettings = {
  poolBytes: null,
  ceiling: { timesRequest: 2 },
  marginBytes: 64 * MiB,
  incrementBytes: 128 * MiB,
  policy: "wait",
  maxWaitMs: 600_000,
  dryRun: false,
  // Nothing in it matters after a boot, and a freeze must not wait for a disk.
  stateDir: "/run/jobgauge",
  squeue: "squeue",
  scontrol: "scontrol",
};

/** With huge pages, each CPU can add about 5 MiB a millisecond. */
const MARGIN_PER_CPU_BYTES = 8 * MiB;
const MOST_CPUS = 32;
/** Page tables take a 512th of the heap, and on v1 are not seen as needed. */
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
