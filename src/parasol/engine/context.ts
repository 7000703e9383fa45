// What the parts of a driver share.

import { faultIn } from "../file-check.js";
import { type Attempts, attemptOf } from "../folder/attempts.js";
import type { Capacity, Size } from "../hub/capacity.js";
import type { Hub } from "../hub/hub.js";
import type { JobEnding, JobRequest, ParasolJob } from "../job.js";
import type { Settings } from "../settings.js";
import type { JobQueues } from "./job-queues.js";

export interface EngineContext {
  readonly settings: Settings;
  readonly hub: Hub;
  readonly attempts: Attempts;
  readonly queues: JobQueues;
  /** What the cluster could hold at the last search for lost jobs. */
  capacity: Capacity;
}

/**
 * Returns the results file for jobs of one size, which to the hub names their batch. The hub schedules a whole batch by
 * the size of its latest job, so each size that it tells apart needs a batch of its own.
 */
export function resultsFileFor({ attempts, capacity }: EngineContext, { cpus, memoryBytes }: Size): string {
  const { unitBytes } = capacity;
  return `${attempts.dir}/hub/${cpus}x${Math.ceil(memoryBytes / unitBytes) * unitBytes}.results`;
}

/** A job whose command succeeded, but whose outputs fail their checks, counts as having exited 1. */
function checkOutputs({ listLine, cwd }: JobRequest, ending: JobEnding): JobEnding {
  if (ending.status !== 0) return ending;
  const faults = listLine?.outputs.flatMap((check) => faultIn(check, cwd) ?? []) ?? [];
  return faults.length === 0
    ? ending
    : { ...ending, status: 1 << 8, note: `it exited 0, but ${faults.join(", and ")}` };
}

/** Finishes the job if its wrapper has left a result, and says whether it had. */
export function takeResult({ attempts, queues }: EngineContext, job: ParasolJob): boolean {
  const result = attempts.result(attemptOf(job));
  // A job that ended by itself while it was being killed has done its work, and keeps its result.
  if (result)
    queues.finish(job, result.stopped && job.state === "stopping" ? null : checkOutputs(job.request, result.ending));
  return result !== null;
}
