// Decides what to do about one job that has outgrown its memory. It knows no scheduler, and reads no clock.
import { formatBytes, formatSeconds } from "../base/units.js";

export const POLICIES = ["wait", "requeue"] as const;
export type Policy = (typeof POLICIES)[number];

export interface Rules {
  /** What a job is given beyond its usage. */
  incrementBytes: number;
  /** What becomes of a job that there is no room for. One that may not be rerun always waits. */
  policy: Policy;
  maxWaitMs: number;
}

export interface Situation {
  usedBytes: number;
  /** A margin that is added to the usage, for a caller that must act before the limit is reached. The default is 0. */
  marginBytes?: number;
  limitBytes: number;
  /** The most that the limit may be raised to, or null for no such bound. */
  ceilingBytes: number | null;
  /** How far the limit can be raised now. It is negative if there is no room even for the present limit. */
  roomBytes: number;
  rerunnable: boolean;
  /** When the job began to wait for room, or null if it has not had to wait yet. */
  waitingSinceMs: number | null;
}

export type Decision = {
  /** The limit that the job should have, or null if the present one stays. Only "resume" has found room for it. */
  raiseToBytes: number | null;
  /** A sentence for people, with the figures. */
  reason: string;
} & (
  | { action: "resume"; cause: "room" }
  | { action: "wait"; cause: "no-room" }
  | { action: "requeue"; cause: "no-room" | "wait-over" }
  /**
   * With "wait-over", the wait ran out and the job may not be rerun. With "ceiling", neither waiting nor a rerun would
   * help.
   */
  | { action: "give-up"; cause: "wait-over" | "ceiling" }
);

export function decide(job: Situation, rules: Rules, nowMs: number): Decision {
  const { usedBytes, marginBytes = 0, limitBytes, roomBytes } = job;
  const ceilingBytes = job.ceilingBytes ?? Number.MAX_SAFE_INTEGER;
  const usage = `uses ${formatBytes(usedBytes)} of ${formatBytes(limitBytes)}`;

  const outgrown = usedBytes + marginBytes > limitBytes;
  if (outgrown && (ceilingBytes <= limitBytes || ceilingBytes < usedBytes)) {
    const reason = `${usage}, and the ceiling is ${formatBytes(ceilingBytes)}`;
    return { action: "give-up", cause: "ceiling", raiseToBytes: null, reason };
  }
  const raiseToBytes = outgrown ? Math.min(usedBytes + marginBytes + rules.incrementBytes, ceilingBytes) : null;
  const increaseBytes = (raiseToBytes ?? limitBytes) - limitBytes;
  const size = formatBytes(raiseToBytes ?? limitBytes);
  if (increaseBytes <= roomBytes) {
    const spare = Number.isFinite(roomBytes) ? `, with ${formatBytes(roomBytes - increaseBytes)} to spare` : "";
    return { action: "resume", cause: "room", raiseToBytes, reason: `${usage}; there is room for ${size}${spare}` };
  }

  const shortage = `${usage}; the room for ${size} is ${formatBytes(increaseBytes - roomBytes)} short`;
  if (job.rerunnable && rules.policy === "requeue") {
    return { action: "requeue", cause: "no-room", raiseToBytes, reason: `${shortage}, and the policy is to requeue` };
  }
  const waitedMs = Math.max(0, nowMs - (job.waitingSinceMs ?? nowMs));
  const longest = formatSeconds(rules.maxWaitMs / 1000);
  if (waitedMs < rules.maxWaitMs) {
    const reason = `${shortage}; it has waited ${formatSeconds(waitedMs / 1000)} of ${longest}`;
    return { action: "wait", cause: "no-room", raiseToBytes, reason };
  }
  const over = `${shortage}, and the wait of ${longest} is over`;
  return job.rerunnable
    ? { action: "requeue", cause: "wait-over", raiseToBytes, reason: over }
    : { action: "give-up", cause: "wait-over", raiseToBytes, reason: `${over}, but it may not be rerun` };
}
