// One pass of the policy lists the jobs, brings the journal up to date, decides, writes down its intents, and carries
// them out.
import pLimit from "p-limit";
import { isOutage } from "../../clients/pbs/commands.js";
import type { Server } from "../../clients/pbs/server.js";
import { carryOut, expectedOutcome, noteIntent } from "./act.js";
import { type Outcome, skipped } from "./outcome.js";
import { isSuspended, needsRoom, plan, type Step } from "./plan.js";
import type { PolicyState } from "./policy-state.js";
import { finishRestarts, review } from "./review.js";
import { Room } from "./room.js";
import type { PolicySettings } from "./settings.js";
import { claimSuspended, type Suspensions } from "./suspensions.js";

/** Several jobs are handled at once, so that one node that hangs does not hold up the rest. */
const JOBS_AT_ONCE = 4;

export interface PassContext {
  server: Server;
  state: PolicyState;
  settings: PolicySettings;
  readSuspensions: () => Suspensions;
  /** Gets a line for each suspended job, even in a pass that then fails. */
  report: (outcome: Outcome) => void;
  /** Gets a line for each job that cannot be read, unless it has an id and may be suspended: `report` gets those. */
  warn: (line: string) => void;
  /** Once this signal is aborted, the pass begins work on no further job. */
  signal?: AbortSignal | undefined;
}

async function carryOutAll(steps: Step[], { server, state, report, signal }: PassContext): Promise<void> {
  for (const step of steps) noteIntent(state, server, step);
  state.save();

  let outage: unknown;
  const outcomes = await pLimit(JOBS_AT_ONCE).map(steps, async (step) => {
    if (outage !== undefined || signal?.aborted) return skipped(step.job.id, "the pass was cut short");
    const { outcome, error } = await carryOut(state, server, step);
    if (isOutage(error)) outage = error;
    return outcome;
  });
  for (const outcome of outcomes) report(outcome);
  if (outage !== undefined) throw outage;
}

/**
 * Runs one pass. The caller must save the state afterwards, whether or not this throws. One job's trouble does not make
 * it throw.
 */
export async function runPass(context: PassContext): Promise<void> {
  const { server, state, settings, report, warn } = context;
  const listing = await server.listJobs();
  const { jobs } = listing;
  for (const { id, maybeSuspended, problem } of listing.odd) {
    if (id !== null && maybeSuspended) report(skipped(id, `it cannot be read: ${problem}`));
    else warn(`${id ?? "a job"} cannot be read: ${problem}`);
  }

  const errors = settings.dryRun ? new Map<string, string>() : await finishRestarts(state, server, jobs);
  for (const [id, error] of errors) report(skipped(id, error, true));
  review(state, listing);

  const suspended = jobs.filter((job) => isSuspended(job) && !errors.has(job.id));
  // The hook writes a job down before it suspends it, so its record is read after the jobs.
  const suspects = server.suspendsForMemory ? new Set(suspended) : claimSuspended(suspended, context.readSuspensions());
  const known = { entries: state.entries, suspects, settings };
  const wanted = new Set(suspended.filter((job) => needsRoom(job, known)).flatMap(({ shares }) => [...shares.keys()]));
  const cluster = wanted.size > 0 ? await server.listNodes(wanted, jobs) : { nodes: new Map(), largestHostBytes: 0 };
  const maxima = wanted.size > 0 ? await server.readMaxima() : { server: {}, queues: new Map() };
  const room = new Room(cluster, jobs, state.entries);
  const steps = plan(suspended, { ...known, room, maxima, nowMs: state.now() });

  if (settings.dryRun) for (const step of steps) report(expectedOutcome(server, step));
  else await carryOutAll(steps, context);
}
