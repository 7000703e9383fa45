// What the policy remembers between passes. integrations/pbs/memory_hook.py reads `jobs[].id`, `run` and `allowed`.
import { join } from "node:path";
import * as v from "valibot";
import { type Journal, journalAt } from "../../base/files/journal.js";
import type { PbsJob } from "../../clients/pbs/server.js";
import { type Sizes, sizesOf } from "../../clients/pbs/size.js";

const FORMAT = 1;

const Count = v.pipe(v.number(), v.minValue(0));
/** The sizes are in bytes. */
export const SizesSchema = v.object({ mem: v.exactOptional(Count), vmem: v.exactOptional(Count) });

/** A rescue lasts from the pass that finds a job over its limit until the job runs again. */
const RescueSchema = v.object({
  sinceMs: Count,
  /**
   * "resuming" and "restarting" are written before their commands are run. "resumed" means that the resume is pending
   * in OpenPBS's scheduler.
   */
  step: v.picklist(["waiting", "resuming", "resumed", "restarting"]),
  /** What the job had asked for when it was found, and what it had used when it was last seen suspended. */
  requested: SizesSchema,
  used: SizesSchema,
  /** What the job should have in place of that request. */
  wanted: SizesSchema,
  /** The job's wall time when it was last seen suspended. If that has moved on, the job has run since. */
  walltime: v.string(),
  /** Whether the job had a system hold already, which is then somebody else's to lift. */
  wasHeld: v.boolean(),
  /** Whether the last pass saw the job running within its limits. Two such passes in a row end the rescue. */
  seenRunning: v.boolean(),
  /** The keys of the events that have been mailed, so that none is mailed again. */
  told: v.array(v.string()),
});

const EntrySchema = v.object({
  id: v.string(),
  run: Count,
  /** What the job may use in this run, though its request could not be changed. */
  allowed: SizesSchema,
  /**
   * Whether the job has been restarted once and refused a larger request. Another restart would only lose more work.
   */
  unraisable: v.boolean(),
  rescue: v.nullable(RescueSchema),
});

const LetterSchema = v.object({
  writtenMs: Count,
  user: v.nullable(v.string()),
  addresses: v.array(v.string()),
  subject: v.string(),
  body: v.string(),
});

const StateSchema = v.object({ failedPasses: Count, jobs: v.array(EntrySchema), outbox: v.array(LetterSchema) });

export type Rescue = v.InferOutput<typeof RescueSchema>;
export type Entry = v.InferOutput<typeof EntrySchema>;
export type Letter = v.InferOutput<typeof LetterSchema>;
export type State = v.InferOutput<typeof StateSchema>;

export function policyJournal(stateDir: string): Journal<State> {
  return journalAt(join(stateDir, "memory-policy.json"), FORMAT, StateSchema);
}

export function emptyState(): State {
  return { failedPasses: 0, jobs: [], outbox: [] };
}

/** Returns what the job may use: its request, or more if that has been allowed. */
export function limitsOf({ requested }: PbsJob, entry: Entry | undefined): Sizes {
  return sizesOf((resource) => requested[resource] && Math.max(requested[resource], entry?.allowed[resource] ?? 0));
}

export function exceeds(sizes: Sizes, limits: Sizes): boolean {
  return (sizes.mem ?? 0) > (limits.mem ?? Infinity) || (sizes.vmem ?? 0) > (limits.vmem ?? Infinity);
}
