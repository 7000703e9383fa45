// The guard's journal. A job is in it before its limit is first raised, so its loan is always the limit less the request.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { addon } from "../../base/addon/load.js";
import { JobgaugeError, reasonOf } from "../../base/errors.js";
import { type Journal, journalAt } from "../../base/files/journal.js";
import { claimStateFolder } from "../../base/files/state-folder.js";

const FILE = "guard.json";
const FORMAT = 1;

const RECORD = v.object({
  id: v.string(),
  scheduler: v.string(),
  /** The job's memory cgroup. */
  place: v.object({ path: v.string(), dir: v.string() }),
  inode: v.number(),
  /** The request is null until the scheduler has set a limit. */
  requestedBytes: v.nullable(v.number()),
  peakLentBytes: v.number(),
  /** The total length of the waits that are over. */
  frozenSeconds: v.number(),
  /** Only a job that may be frozen has a freezer. */
  freezer: v.nullable(
    v.object({ version: v.picklist([1, 2]), dir: v.string(), stepsOnly: v.boolean(), marker: v.string() }),
  ),
  waitingSinceMs: v.nullable(v.number()),
  /** Whether the guard has stopped freezing it for good. */
  isLetGo: v.boolean(),
});

/** A requeue that has been begun. `run` and `wasHeld` are as the scheduler had them before. */
const REQUEUE = v.object({
  scheduler: v.string(),
  id: v.string(),
  toBytes: v.number(),
  run: v.number(),
  wasHeld: v.boolean(),
});

const STATE = v.object({ bootId: v.string(), jobs: v.array(RECORD), requeues: v.optional(v.array(REQUEUE), []) });

export type JobRecord = v.InferOutput<typeof RECORD>;
export type Requeue = v.InferOutput<typeof REQUEUE>;
export type GuardJournal = Journal<v.InferOutput<typeof STATE>>;

export function guardJournal(dir: string): GuardJournal {
  return journalAt(join(dir, FILE), FORMAT, STATE);
}

/** Gives the jobs in the journal that are still running. */
export function survivorsIn(journal: GuardJournal, bootId: string): JobRecord[] {
  const state = journal.read();
  if (state?.bootId !== bootId) return [];
  return state.jobs.filter(({ place, inode }) => statSync(place.dir, { throwIfNoEntry: false })?.ino === inode);
}

/** Returns whether a guard had left it frozen. Throws CGROUP_UNWRITABLE. */
export function thawIfOurs({ id, freezer }: JobRecord): boolean {
  if (!freezer || !existsSync(freezer.marker)) return false;
  try {
    addon().thaw(freezer);
    return true;
  } catch (cause) {
    throw new JobgaugeError("CGROUP_UNWRITABLE", `cannot thaw job ${id} in ${freezer.dir}: ${reasonOf(cause)}`, {
      cause,
    });
  }
}

/** Thaws what a guard that is gone left frozen. Returns false if some job could not be. Throws STATE_LOCKED if one is running. */
export async function thawLeftovers(dir: string, bootId: string, log: (line: string) => void): Promise<boolean> {
  if (!existsSync(join(dir, FILE))) return true;
  const folder = await claimStateFolder(dir);
  try {
    const thaw = (record: JobRecord): boolean => {
      try {
        if (thawIfOurs(record)) log(`guard: job ${record.id} is thawed, because the guard that froze it is gone`);
        return true;
      } catch (error) {
        log(`guard: ${reasonOf(error)}`);
        return false;
      }
    };
    return survivorsIn(guardJournal(dir), bootId).map(thaw).every(Boolean);
  } finally {
    folder.release();
  }
}
