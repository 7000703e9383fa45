// The ways in which a run can fail to show all that its job wants. Each makes the request a guess.
import { printable } from "../../base/printable.js";
import { formatBytes, formatSeconds, MiB } from "../../base/units.js";
import { isAtLimit, PAGE_BYTES } from "../sampling/shortage.js";
import type { JobState } from "../sampling/summary.js";
import { ruleOfFullAddresses } from "./addresses.js";
import { bytesGiven, type Evidence, hasFailed, sharersOfLimit, usedBytes } from "./evidence.js";
import { ruleThatWasMet } from "./runtimes.js";
import { hasStepsWithShares } from "./steps.js";

export interface Doubt {
  /** A sentence for the user. */
  reason: string;
  /** The request must not be lower than this. */
  atLeastBytes?: number;
  /** The job may have needed this much, to which a margin is still to be added. */
  neededBytes?: number;
  /** Whether the doubt is only about what the job would do another time, and not about the peak of this run. */
  isPeakSound?: boolean;
}

/** A job can ask to be signalled ahead of its time limit, by default a minute, and Slurm can be a minute early. */
const TIME_LIMIT_WARNING_SECONDS = 120;
/** In a gap as long as this, a job can have taken any amount of memory and given it back. */
const LONG_GAP_SECONDS = 2;

function ranOut(evidence: Evidence): Doubt | null {
  const { oom, postMortem, memory } = evidence;
  if (!postMortem && !oom?.kills) return null;
  // The peaks of the job and of jobgauge can be of different moments, and so add up to more than the limit ever held.
  // A peak is right to 1%, and only swap can take it further beyond the limit.
  const limitBytes = memory.limitBytes ?? Infinity;
  const heldBytes =
    memory.peakNeededBytes > 1.01 * limitBytes ? memory.peakNeededBytes : Math.min(usedBytes(evidence), limitBytes);
  const isInnerLimit = (oom?.limitBytes ?? Infinity) < (memory.limitBytes ?? 0);
  // A step's share of the job's memory doubles only if the job's does.
  const isShare = isInnerLimit && hasStepsWithShares(evidence) && !evidence.signs.stepMemoryBytes;
  const atLeastBytes = Math.max(
    2 * Math.max(heldBytes, (oom?.limitBytes ?? 0) / sharersOfLimit(evidence), MiB),
    (isShare ? 2 : 1) * bytesGiven(evidence),
  );
  const part = printable(postMortem?.limit?.owner ?? "a part of the job");
  const reason =
    isInnerLimit && !isShare
      ? `It was ${part} that met its own limit. Raise that limit to ${formatBytes(2 * (oom?.limitBytes ?? 0))}, as with srun's --mem. The request has room for it.`
      : "The request is twice what proved too little.";
  return { reason, atLeastBytes };
}

/** A job that reads a large file twice reads half of it back, and is none the worse. One that crawls reads back more. */
function wasShortOfCache(evidence: Evidence): Doubt | null {
  const { memory, majorFaults, io } = evidence;
  const readBackBytes = (memory.refaultedPages ?? 0) * PAGE_BYTES;
  if (memory.limitBytes === null || !isAtLimit(evidence) || readBackBytes <= memory.limitBytes) return null;
  const movedBytes = (io.readBytes ?? Infinity) + (io.writeBytes ?? 0);
  if ((majorFaults ?? 0) < 1000 && readBackBytes <= 0.7 * movedBytes) return null;
  return {
    reason: `The job was short of room for its files, and read ${formatBytes(readBackBytes)} of them back. It may want more still.`,
    atLeastBytes: 2 * (bytesGiven(evidence) || memory.limitBytes),
  };
}

/** Above memory.high the kernel kills nothing. It slows the job, which then takes no more than it must. */
function wasThrottled(evidence: Evidence): Doubt | null {
  const { source, job, memory, oom } = evidence;
  if (source.kind !== "cgroup-v2" || job?.loan || oom?.kills || memory.limitBytes === null) return null;
  if (usedBytes(evidence) < 0.98 * memory.limitBytes) return null;
  return {
    reason: "The job filled its limit, and the kernel held it back. It may want more still.",
    atLeastBytes: 2 * Math.max(usedBytes(evidence), memory.limitBytes),
  };
}

const ENDINGS: Record<JobState, string | null> = {
  completed: null,
  failed: "The job failed",
  cancelled: "The job was cancelled",
  "timed-out": "The job ran out of time",
  "out-of-memory": "The job ran out of memory",
  preempted: "The job was preempted",
  "node-failed": "A node of the job failed",
  requeued: "The job was requeued",
};

/** The sampler is part of the job, so the end of the measurement tells when the command was stopped. */
export function ranOutOfTime(run: Pick<Evidence, "job" | "startedAt" | "wallSeconds" | "exit" | "complete">): boolean {
  const { job, startedAt, wallSeconds, exit, complete } = run;
  if (job?.state) return job.state === "timed-out";
  const wasStopped = !complete || Boolean(exit?.signal) || (exit?.code ?? 0) > 128;
  const secondsLeft = (Date.parse(job?.endsAt ?? "") - Date.parse(startedAt)) / 1000 - wallSeconds;
  const warningSeconds = Math.min(TIME_LIMIT_WARNING_SECONDS, (job?.timeLimitSeconds ?? 0) / 20);
  return wasStopped && secondsLeft < warningSeconds + (job?.signalSeconds ?? 0);
}

function howItEnded(evidence: Evidence): string | null {
  const { job, exit, complete, isPartOfJob, signs } = evidence;
  const state = ranOutOfTime(evidence) ? "timed-out" : (job?.state ?? "completed");
  if (state !== "completed") return ENDINGS[state] ?? "The job did not complete";
  if (exit?.signal) return `The command was ended by ${printable(exit.signal)}, as at a time limit or a cancel`;
  if (exit && exit.code !== 0) return "The command failed";
  if (evidence.isEndUnknown) return "The scheduler did not say whether the job completed";
  if (job?.restarts) return "The job had been started before, and may have carried on from there";
  if (signs.truncated) return "Some of the job could not be followed";
  return !complete || isPartOfJob ? "Only a part of the run was measured" : null;
}

function endedEarly(evidence: Evidence): Doubt | null {
  const { job, exit, oom, postMortem } = evidence;
  if (postMortem || oom?.kills) return null;
  const given = bytesGiven(evidence);
  const doubled = 2 * Math.max(usedBytes(evidence), given);
  // A shell gives 137 for a child that was killed.
  if (oom === null && (exit?.signal === "SIGKILL" || exit?.code === 137) && !ranOutOfTime(evidence)) {
    const reason = "The command was killed, perhaps for want of memory, which cannot be seen from here.";
    return { reason, atLeastBytes: doubled };
  }
  const what = howItEnded(evidence);
  const atLeastBytes = job?.state === "out-of-memory" ? doubled : given;
  if (what === null) return null;
  return { reason: `${what}, so it may not have reached its peak.`, atLeastBytes, isPeakSound: true };
}

function lacksScripts(evidence: Evidence): Doubt | null {
  if (evidence.job?.areScriptsRead !== false) return null;
  const reason = "The job's scripts could not be read, and may work out their sizes from its request.";
  return { reason, atLeastBytes: bytesGiven(evidence), isPeakSound: true };
}

/** A runtime that is short of memory, or a process of addresses, fails, or stalls until the time limit, with no kill by the kernel. */
function filledItsShare(evidence: Evidence): Doubt | null {
  if (!hasFailed(evidence) && !ranOutOfTime(evidence)) return null;
  const rule = ruleThatWasMet(evidence) ?? ruleOfFullAddresses(evidence);
  if (rule === undefined) return null;
  return {
    reason: `${rule} It may have filled that, and want more.`,
    atLeastBytes: 2 * ((evidence.memory.limitBytes ?? 0) / sharersOfLimit(evidence) || bytesGiven(evidence)),
  };
}

function mayHaveFilledTmpfs(evidence: Evidence, marginBytes: number): Doubt | null {
  const unseenBytes = evidence.signs.unseenSharedBytes ?? 0;
  if (unseenBytes <= marginBytes / 2) return null;
  return {
    reason: `The command may have put ${formatBytes(unseenBytes)} in tmpfs files, which a tree does not show. The request covers that.`,
    neededBytes: usedBytes(evidence) + unseenBytes,
  };
}

/** The kernel's watermark bounds a peak that fell between two samples, though it includes the file cache. */
function missedPeak(evidence: Evidence, marginBytes: number): Doubt | null {
  const { memory, sampling, sampledChargedBytes } = evidence;
  const chargedBytes = memory.peakChargedBytes ?? 0;
  const negligibleBytes = Math.max(marginBytes, 32 * MiB);
  if (sampling.longestGapSeconds >= LONG_GAP_SECONDS) {
    const gap = `Nothing was sampled for ${formatSeconds(sampling.longestGapSeconds)}`;
    if (!memory.chargedExact || isAtLimit(evidence)) {
      return {
        reason: `${gap}, and a peak in that time would have left no trace.`,
        atLeastBytes: bytesGiven(evidence),
      };
    }
    if (chargedBytes - usedBytes(evidence) <= negligibleBytes) return null;
    return { reason: `${gap}, so the request covers the kernel's own peak.`, neededBytes: chargedBytes };
  }
  const unseenBytes = chargedBytes - (sampledChargedBytes ?? Infinity);
  if (unseenBytes <= negligibleBytes) return null;
  const reason = `The kernel saw a peak that was ${formatBytes(unseenBytes)} above every sample, and the request covers it.`;
  return { reason, neededBytes: usedBytes(evidence) + unseenBytes };
}

/** `marginBytes` is what the request has beyond the peak in any case. */
export function doubtsAbout(evidence: Evidence, marginBytes: number): Doubt[] {
  const doubts = [
    ranOut,
    wasThrottled,
    wasShortOfCache,
    endedEarly,
    lacksScripts,
    filledItsShare,
    mayHaveFilledTmpfs,
    missedPeak,
  ];
  return doubts.flatMap((doubt) => doubt(evidence, marginBytes) ?? []);
}
