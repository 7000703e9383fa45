import type { PbsJob } from "../../clients/pbs/server.js";
import type { Sizes } from "../../clients/pbs/size.js";
import type { Step } from "./plan.js";
import { footprintOf } from "./room.js";

/** What one pass did about one suspended job. In a dry run, what it would have done. */
export interface Outcome {
  job: string;
  action: "resume" | "wait" | "requeue" | "skip";
  /** The job's new request, if this pass raised it. */
  raisedToBytes: number | null;
  reason: string;
  /** The resource that the sizes refer to, or null if the job asked for neither. */
  resource: "mem" | "vmem" | null;
  usedBytes: number | null;
  /** The job's request before this pass. */
  requestedBytes: number | null;
  /** On OpenPBS, what a job that this pass resumed may use in spite of its request. */
  allowedBytes: number | null;
  /**
   * Whether a command for this job failed. Unless the job was requeued even so, the action is "skip" and the next pass
   * tries again.
   */
  failed: boolean;
}

export function skipped(id: string, reason: string, failed = false): Outcome {
  const sizes = { resource: null, usedBytes: null, requestedBytes: null, allowedBytes: null };
  return { job: id, action: "skip", raisedToBytes: null, reason, ...sizes, failed };
}

function shownResource(job: PbsJob, wanted: Sizes): "mem" | "vmem" {
  return wanted.mem === undefined && wanted.vmem !== undefined ? "vmem" : footprintOf(job);
}

export function outcomeOf({ job, verdict, wanted, reason }: Step, raised: Sizes, allowed: Sizes = {}): Outcome {
  const resource = shownResource(job, wanted);
  return {
    job: job.id,
    action: !verdict || verdict.action === "give-up" ? "skip" : verdict.action,
    raisedToBytes: raised[resource] ?? null,
    reason,
    resource: job.requested[resource] === undefined ? null : resource,
    usedBytes: job.used[resource] ?? null,
    requestedBytes: job.requested[resource] ?? null,
    allowedBytes: allowed[resource] ?? null,
    failed: false,
  };
}
