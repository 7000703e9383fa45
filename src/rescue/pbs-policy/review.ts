// Brings the journal up to date with what the jobs have done since the last pass, and finishes what a crash cut off.
import { hasCode, messageOf } from "../../base/errors.js";
import { isOutage } from "../../clients/pbs/commands.js";
import type { Listing, PbsJob, Restart, Server } from "../../clients/pbs/server.js";
import { type Sizes, sizesOf } from "../../clients/pbs/size.js";
import type { PolicyState } from "./policy-state.js";
import { type Entry, exceeds, limitsOf, type Rescue } from "./records.js";

/** Returns the sizes in `now` that are more than the job's request when the rescue began. */
export function raisedSince({ requested }: Pick<Rescue, "requested">, now: Sizes): Sizes {
  return sizesOf((resource) => ((now[resource] ?? 0) > (requested[resource] ?? 0) ? now[resource] : null));
}

export function noteRestart(
  state: PolicyState,
  job: PbsJob,
  entry: Entry,
  rescue: Rescue,
  { notRaised }: Restart,
): void {
  const raised = raisedSince(rescue, { ...job.requested, ...rescue.wanted });
  const event = notRaised === null ? { raised } : { detail: `its request could not be raised: ${notRaised}` };
  state.queueMail(job, rescue, { kind: "requeued", ...event });
  entry.rescue = null;
  entry.allowed = {};
  entry.unraisable = notRaised !== null;
}

/**
 * Finishes the restarts that were cut off, and returns the errors by job. A job whose restart cannot be finished yet
 * stays "restarting".
 */
export async function finishRestarts(state: PolicyState, server: Server, jobs: PbsJob[]): Promise<Map<string, string>> {
  const errors = new Map<string, string>();
  for (const job of jobs) {
    const entry = state.entries.get(job.id);
    const rescue = entry?.rescue;
    if (!entry || rescue?.step !== "restarting" || job.state === "over") continue;
    try {
      const restart = await server.finishRestart(job, {
        run: entry.run,
        sizes: rescue.wanted,
        wasHeld: rescue.wasHeld,
      });
      job.hasSystemHold &&= rescue.wasHeld;
      if (restart) noteRestart(state, job, entry, rescue, restart);
      else if (job.state !== "leaving") rescue.step = job.state === "preempted" ? "resumed" : "waiting";
    } catch (error) {
      if (isOutage(error)) throw error;
      if (hasCode(error, "TARGET_NOT_FOUND")) continue;
      errors.set(job.id, `cannot finish its restart: ${messageOf(error)}`);
      state.queueMail(job, rescue, { kind: "failed", detail: messageOf(error) });
    }
  }
  return errors;
}

/** Queues any mail that is still owed, and returns whether the rescue goes on. */
function goesOn(state: PolicyState, job: PbsJob, entry: Entry, rescue: Rescue): boolean {
  const limits = limitsOf(job, entry);
  const sizes = { raised: raisedSince(rescue, job.requested), allowed: entry.allowed };
  if (rescue.step === "resuming") {
    // The pass that wrote "resuming" may or may not have run its commands.
    const isDone = job.state !== "suspended" && !exceeds(rescue.wanted, limits);
    if (isDone) state.queueMail(job, rescue, { kind: job.state === "running" ? "resumed" : "released", ...sizes });
    rescue.step = isDone ? "resumed" : "waiting";
  }
  // A job that has run and been suspended again begins a new rescue.
  if (rescue.step === "resumed") return job.state === "preempted" && job.walltime === rescue.walltime;

  // Maui resumes jobs by itself, and may suspend them again at once. That must not restart the clock.
  const isWithinLimits = job.state === "running" && !exceeds(job.used, limits);
  const hasRecovered = isWithinLimits && rescue.seenRunning;
  rescue.seenRunning = isWithinLimits;
  if (hasRecovered) state.queueMail(job, rescue, { kind: "running", ...sizes });
  return !hasRecovered;
}

export function review(state: PolicyState, { jobs, odd }: Listing): void {
  const listed = new Map(jobs.map((job) => [job.id, job]));
  const unreadable = new Set(odd.map(({ id }) => id));
  for (const entry of state.entries.values()) {
    const job = listed.get(entry.id);
    if (!job && (unreadable.has(entry.id) || unreadable.has(null))) continue;
    if (!job || job.state === "over") {
      state.entries.delete(entry.id);
    } else if (entry.rescue?.step === "restarting" || job.state === "leaving") {
      // The next pass will see what became of the job.
    } else if (job.run !== entry.run || job.state === "queued") {
      Object.assign(entry, { run: job.run, allowed: {}, rescue: null });
    } else if (entry.rescue && !goesOn(state, job, entry, entry.rescue)) {
      entry.rescue = null;
    }
  }
}
