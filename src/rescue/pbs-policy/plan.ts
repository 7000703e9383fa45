// Plans a step for each suspended job, from one listing and the journal. It runs nothing and reads no clock.
import { formatBytes, formatSeconds, KiB } from "../../base/units.js";
import type { Maxima, PbsJob } from "../../clients/pbs/server.js";
import { entriesOf, type Sizes, sizesOf } from "../../clients/pbs/size.js";
import { type Decision, decide } from "../decide.js";
import { ceilingOf } from "./ceiling.js";
import { type Entry, exceeds, limitsOf } from "./records.js";
import { footprintOf, type Room } from "./room.js";
import type { PolicySettings } from "./settings.js";

export interface Step {
  job: PbsJob;
  /** What to do with the job and why, or null to leave it alone. */
  verdict: Pick<Decision, "action" | "cause"> | null;
  /** Whether the job is suspended for its memory, and so belongs in the journal. */
  isOurs: boolean;
  /** The sizes that the job should have, where they are more than its request. */
  wanted: Sizes;
  reason: string;
}

/** What is known before the nodes are listed. */
export interface Knowledge {
  entries: Map<string, Entry>;
  /** The jobs that may have been suspended for their memory. Torque records no cause, so there they are all of them. */
  suspects: Set<PbsJob>;
  settings: PolicySettings;
}

export interface PlanInputs extends Knowledge {
  room: Room;
  maxima: Maxima;
  nowMs: number;
}

const MOST_SEVERE_FIRST = ["give-up", "requeue", "wait", "resume"];

export function isSuspended({ state }: PbsJob): boolean {
  return state === "suspended" || state === "preempted";
}

function isOurs(job: PbsJob, { entries, suspects }: Knowledge): boolean {
  const entry = entries.get(job.id);
  if (job.state === "preempted") return entry?.rescue?.step === "resumed";
  const limits = limitsOf(job, entry);
  return entriesOf(limits).length > 0 && (Boolean(entry?.rescue) || (suspects.has(job) && exceeds(job.used, limits)));
}

/** Says whether the decision about a suspended job depends on the room on its nodes. */
export function needsRoom(job: PbsJob, known: Knowledge): boolean {
  return isOurs(job, known) || (known.settings.resumeOthers && job.state === "suspended");
}

function beyondRequest({ requested }: PbsJob, sizes: Sizes): Sizes {
  return sizesOf((resource) => ((sizes[resource] ?? 0) > (requested[resource] ?? Infinity) ? sizes[resource] : null));
}

/** Returns what the job may use, less any part of an earlier allowance that is above its ceiling by now. */
function grantOf(job: PbsJob, entry: Entry | undefined, { maxima, settings }: PlanInputs): Sizes {
  const limits = limitsOf(job, entry);
  return sizesOf((resource) => {
    const ceilingBytes = ceilingOf(job, resource, maxima, settings.ceilingBytes)?.bytes ?? Infinity;
    return Math.min(limits[resource] ?? 0, Math.max(job.requested[resource] ?? 0, ceilingBytes));
  });
}

function describeOther(job: PbsJob, limits: Sizes): string {
  if (exceeds(job.used, limits)) return "memory_hook.py has no record of suspending it";
  const resource = footprintOf(job);
  const [usedBytes, limitBytes] = [job.used[resource], limits[resource]];
  if (limitBytes === undefined) return "it asked for no memory";
  if (usedBytes === undefined) return "it has no recorded usage";
  return `${resource} uses only ${formatBytes(usedBytes)} of ${formatBytes(limitBytes)}`;
}

/** Makes a decision for each resource that the job asked for, and takes the most severe. */
function judge(job: PbsJob, entry: Entry | undefined, rerunnable: boolean, inputs: PlanInputs): Step {
  const { room, maxima, settings, nowMs } = inputs;
  // PBS counts in KiB.
  const rules = { ...settings, incrementBytes: Math.ceil(settings.incrementBytes / KiB) * KiB };
  const waitingSinceMs = entry?.rescue?.sinceMs ?? null;
  const sizes = grantOf(job, entry, inputs);
  const reasons: string[] = [];
  let verdict: Step["verdict"] = null;
  for (const [resource, limitBytes] of entriesOf(sizes)) {
    const usedBytes = Math.ceil((job.used[resource] ?? 0) / KiB) * KiB;
    // Address space takes no room of its own in a job whose mem is bounded.
    const takesRoom = resource === footprintOf(job);
    if (!takesRoom && usedBytes <= limitBytes) continue;
    const roomBytes = takesRoom ? room.mostFor(job) - limitBytes : Infinity;
    const ceiling = ceilingOf(job, resource, maxima, settings.ceilingBytes);
    const ceilingBytes = ceiling?.bytes ?? null;
    const situation = { usedBytes, limitBytes, ceilingBytes, roomBytes, rerunnable, waitingSinceMs };
    const { action, cause, raiseToBytes, reason } = decide(situation, rules, nowMs);
    sizes[resource] = raiseToBytes ?? limitBytes;
    const isBound = cause === "ceiling" || (raiseToBytes !== null && raiseToBytes === ceilingBytes);
    reasons.push(`${resource} ${reason}${isBound ? ` (the bound is ${ceiling?.source})` : ""}`);
    const isMoreSevere: boolean =
      !verdict || MOST_SEVERE_FIRST.indexOf(action) < MOST_SEVERE_FIRST.indexOf(verdict.action);
    if (isMoreSevere || cause === "ceiling") verdict = { action, cause };
  }
  const wanted = verdict?.cause === "ceiling" ? {} : beyondRequest(job, sizes);
  return { job, verdict, isOurs: true, wanted, reason: reasons.join("; ") };
}

/**
 * Decides about a job whose resume is pending: OpenPBS accepted it, but its scheduler has since given the job's CPUs or
 * memory to another.
 */
function judgePending(job: PbsJob, entry: Entry | undefined, rerunnable: boolean, inputs: PlanInputs): Step {
  const { settings, nowMs } = inputs;
  const waitedMs = Math.max(0, nowMs - (entry?.rescue?.sinceMs ?? nowMs));
  const waited = `${formatSeconds(waitedMs / 1000)} of ${formatSeconds(settings.maxWaitMs / 1000)}`;
  const step = { job, isOurs: true, wanted: beyondRequest(job, grantOf(job, entry, inputs)) };
  const reason = `the scheduler has not yet carried out its resume; it has waited ${waited}`;
  if (waitedMs < settings.maxWaitMs) return { ...step, verdict: { action: "wait", cause: "no-room" }, reason };
  return rerunnable
    ? { ...step, verdict: { action: "requeue", cause: "wait-over" }, reason }
    : { ...step, verdict: { action: "give-up", cause: "wait-over" }, reason: `${reason}, but it may not be rerun` };
}

function stepForOurs(job: PbsJob, entry: Entry | undefined, inputs: PlanInputs): Step {
  const judged = job.state === "preempted" ? judgePending : judge;
  const step = judged(job, entry, job.rerunnable, inputs);
  if (step.verdict?.action !== "requeue") return step;
  const bytes = { ...job.requested, ...step.wanted }[footprintOf(job)] ?? 0;
  if (!entry?.unraisable && inputs.room.couldHold(job, bytes)) return step;
  const stuck = judged(job, entry, false, inputs);
  const why = entry?.unraisable ? "PBS has refused it a larger request" : "no node is large enough for it";
  return { ...stuck, reason: `${stuck.reason} (a rerun would not help, because ${why})` };
}

function stepFor(job: PbsJob, inputs: PlanInputs): Step {
  const { entries, room } = inputs;
  const entry = entries.get(job.id);
  const limits = limitsOf(job, entry);
  const leave = (reason: string): Step => ({ job, verdict: null, isOurs: false, wanted: {}, reason });
  if (!needsRoom(job, inputs)) {
    if (job.state === "preempted") return leave("it was preempted, and is the scheduler's to resume");
    return leave(`${describeOther(job, limits)}, so it was not suspended for its memory`);
  }
  const obstacle = room.obstacleTo(job);
  if (obstacle !== null) return leave(obstacle);
  if (isOurs(job, inputs)) return stepForOurs(job, entry, inputs);

  const limitBytes = limits[footprintOf(job)] ?? 0;
  const reason = describeOther(job, limits);
  if (limitBytes > 0 && limitBytes > room.mostFor(job)) return leave(`${reason}, and there is no room to resume it`);
  return { ...leave(`${reason}, and other jobs are to be resumed too`), verdict: { action: "resume", cause: "room" } };
}

/** Returns a step for each job. The job that has waited longest gets room first. */
export function plan(suspended: PbsJob[], inputs: PlanInputs): Step[] {
  const turnOf = (job: PbsJob): number => {
    const entry = inputs.entries.get(job.id);
    return isOurs(job, inputs) ? (entry?.rescue?.sinceMs ?? inputs.nowMs) : Number.MAX_SAFE_INTEGER;
  };
  const queue = suspended.map((job) => ({ job, turn: turnOf(job) })).toSorted((a, b) => a.turn - b.turn);
  return queue.map(({ job }) => {
    const step = stepFor(job, inputs);
    const sizes = { ...limitsOf(job, inputs.entries.get(job.id)), ...step.wanted };
    if (step.verdict?.action === "resume") inputs.room.reserve(job, sizes[footprintOf(job)] ?? 0);
    return step;
  });
}
