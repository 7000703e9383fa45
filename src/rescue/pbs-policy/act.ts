// Carries out one step of a plan. Its intent is noted first, for the pass to save, and then its commands are run.
import { hasCode, messageOf } from "../../base/errors.js";
import { isOutage } from "../../clients/pbs/commands.js";
import type { Server } from "../../clients/pbs/server.js";
import { entriesOf, type Sizes } from "../../clients/pbs/size.js";
import { letterAbout } from "./letters.js";
import { type Outcome, outcomeOf } from "./outcome.js";
import type { Step } from "./plan.js";
import type { PolicyState } from "./policy-state.js";
import type { Entry, Rescue } from "./records.js";
import { noteRestart, raisedSince } from "./review.js";

export function noteIntent(state: PolicyState, server: Server, { job, verdict, isOurs, wanted }: Step): void {
  if (!verdict || !isOurs) return;
  const entry = state.entries.get(job.id) ?? { id: job.id, run: job.run, allowed: {}, unraisable: false, rescue: null };
  const begun = entry.rescue ?? { sinceMs: state.now(), requested: job.requested, wanted: {}, told: [] };
  let step: Rescue["step"] = job.state === "preempted" ? "resumed" : "waiting";
  if (verdict.action === "resume") step = "resuming";
  if (verdict.action === "requeue") step = "restarting";
  entry.rescue = {
    ...begun,
    step,
    used: job.used,
    wanted: verdict.cause === "ceiling" ? {} : { ...raisedSince(begun, job.requested), ...wanted },
    walltime: job.walltime,
    wasHeld: job.hasSystemHold,
    seenRunning: false,
  };
  // The allowance must be in the journal before memory_hook.py sees the job running, or the hook would suspend it
  // again.
  if (step === "resuming" && !server.raise) entry.allowed = wanted;
  state.entries.set(job.id, entry);
}

/**
 * Returns the request to set at once. Maui goes by the request, so a job that waits has its request raised too: Maui
 * then keeps it suspended until it fits.
 */
function raisesAtOnce(server: Server, step: Step): Sizes {
  return server.raise ? step.wanted : {};
}

/** Returns the outcome that the step has if every command succeeds. */
export function expectedOutcome(server: Server, step: Step): Outcome {
  const action = step.verdict?.action;
  const allowed = action === "resume" && !server.raise ? step.wanted : {};
  return outcomeOf(step, action === "requeue" ? step.wanted : raisesAtOnce(server, step), allowed);
}

async function rescueJob(
  state: PolicyState,
  server: Server,
  step: Step,
  entry: Entry,
  rescue: Rescue,
): Promise<Outcome> {
  const { job, verdict, reason: detail } = step;
  const raised = raisedSince(rescue, { ...job.requested, ...raisesAtOnce(server, step) });
  if (verdict?.action === "resume") {
    await server.resume(job);
    state.queueMail(job, rescue, { kind: server.raise ? "resumed" : "released", raised, allowed: entry.allowed });
    rescue.step = "resumed";
    if (server.raise) entry.rescue = null;
  } else if (verdict?.action === "requeue") {
    const restart = await server.restart(job, step.wanted);
    noteRestart(state, job, entry, rescue, restart);
    if (restart.notRaised !== null) {
      return { ...outcomeOf(step, {}), reason: `${detail}; its request stays: ${restart.notRaised}`, failed: true };
    }
  } else if (verdict?.cause === "ceiling" || verdict?.cause === "wait-over") {
    state.queueMail(job, rescue, { kind: verdict.cause, raised, detail });
  } else if (rescue.step === "waiting") {
    state.queueMail(job, rescue, { kind: "waiting", raised, detail });
  }
  return expectedOutcome(server, step);
}

/**
 * Runs a step's commands. `error` is what a command threw; the intent then stays in the journal, and the next pass sees
 * how far it got.
 */
export async function carryOut(
  state: PolicyState,
  server: Server,
  step: Step,
): Promise<{ outcome: Outcome; error?: unknown }> {
  const { job, verdict } = step;
  const entry = step.isOurs ? state.entries.get(job.id) : undefined;
  const rescue = entry?.rescue;
  let raised: Sizes = {};
  try {
    if (entry && rescue) {
      if (entriesOf(raisesAtOnce(server, step)).length > 0) await server.raise?.(job, step.wanted);
      raised = raisesAtOnce(server, step);
      return { outcome: await rescueJob(state, server, step, entry, rescue) };
    }
    if (verdict?.action === "resume") {
      await server.resume(job);
      const event = { kind: server.raise ? "resumed" : "released", detail: step.reason } as const;
      state.outbox.push(letterAbout(job, { ...job, wanted: {} }, event, state.now()));
    }
    return { outcome: expectedOutcome(server, step) };
  } catch (error) {
    const detail = messageOf(error);
    // A job that has ended or changed since the listing is no failure. Only the admin is told of an outage.
    const failed = !hasCode(error, "TARGET_NOT_FOUND");
    if (rescue && failed && !isOutage(error)) {
      state.queueMail(job, rescue, {
        kind: "failed",
        raised: raisedSince(rescue, { ...job.requested, ...raised }),
        detail,
      });
    }
    const reason = `${step.reason}; but ${detail}`;
    return { outcome: { ...outcomeOf(step, raised), action: "skip", reason, failed }, error };
  }
}
