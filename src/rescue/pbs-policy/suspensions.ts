// The jobs that integrations/pbs/memory_hook.py has suspended. OpenPBS shows them like any job that an operator has
// suspended, so the hook writes each one down beside the journal before it runs qsig.
import { join } from "node:path";
import * as v from "valibot";
import { type Journal, journalAt } from "../../base/files/journal.js";
import type { PbsJob } from "../../clients/pbs/server.js";
import { sizesOf } from "../../clients/pbs/size.js";
import { SizesSchema } from "./records.js";

const FORMAT = 1;

/** `used` is the usage that the hook judged the job by. */
const Suspensions = v.array(v.object({ id: v.string(), run: v.number(), used: SizesSchema }));
export type Suspensions = v.InferOutput<typeof Suspensions>;

export function suspensionsFile(stateDir: string): Journal<Suspensions> {
  return journalAt(join(stateDir, "suspended.json"), FORMAT, Suspensions);
}

/**
 * Returns those of the jobs that the hook suspended. Each one's usage is made at least what the hook saw, so that a job
 * which shrank just before it stopped is still rescued.
 */
export function claimSuspended(jobs: PbsJob[], suspensions: Suspensions): Set<PbsJob> {
  const usedBy = new Map(suspensions.map(({ id, run, used }) => [`${id} ${run}`, used]));
  const claimed = new Set<PbsJob>();
  for (const job of jobs) {
    const used = usedBy.get(`${job.id} ${job.run}`);
    if (!used) continue;
    job.used = sizesOf((resource) => Math.max(job.used[resource] ?? 0, used[resource] ?? 0));
    claimed.add(job);
  }
  return claimed;
}
