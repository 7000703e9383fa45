// What Torque and OpenPBS have in common, as far as memory goes.
import type { Sizes } from "./size.js";

export type JobState =
  | "queued"
  | "running"
  /** By qsig or by Maui. Nothing says why. */
  | "suspended"
  /** Suspended, and the scheduler's to resume: OpenPBS shows a job whose resume is pending in the same way. */
  | "preempted"
  /** Exiting, or on its way back to the queue. */
  | "leaving"
  | "over";

/** A job that is queued, leaving or over has no usage and no nodes. */
export interface PbsJob {
  id: string;
  name: string;
  owner: string;
  mailUsers: string[];
  state: JobState;
  /** How often it has been started. */
  run: number;
  rerunnable: boolean;
  hasSystemHold: boolean;
  /** As PBS prints it. It stands still while the job is suspended. */
  walltime: string;
  requested: Sizes;
  used: Sizes;
  /** Several vnodes may be one host. */
  hostCount: number;
  /** The part of its memory that is on each of its nodes. They add up to 1. */
  shares: Map<string, number>;
  /** How much of it is left out of its nodes' `availableBytes`. Suspending a job usually gives its memory back. */
  bookedBytes: number;
  /** Its chunks, on OpenPBS. */
  select: string;
}

export interface OddJob {
  /** Null if not even that could be read. */
  id: string | null;
  maybeSuspended: boolean;
  problem: string;
}

export interface Listing {
  jobs: PbsJob[];
  odd: OddJob[];
}

export interface Node {
  /** Why no job can be resumed here, such as "is down", or null. */
  obstacle: string | null;
  totalBytes: number;
  /** Not reserved by the scheduler, which is not the same as free. It can be negative. */
  availableBytes: number;
  adminSuspendedJobs: string[];
}

export interface Cluster {
  nodes: Map<string, Node>;
  largestHostBytes: number;
}

export interface Restart {
  /** Why the job went back to the queue with its old request, or null if it has the new one. */
  notRaised: string | null;
}

/** Each of these throws as `outputOf` does. */
export interface Server {
  listJobs(): Promise<Listing>;
  /** `id` may leave out the server's name. */
  showJob(id: string): Promise<PbsJob>;
  /** It has at least those of the `wanted` nodes that the scheduler knows. */
  listNodes(wanted: Set<string>, jobs: PbsJob[]): Promise<Cluster>;
  /** Changes the request of a job that has started. Null where that takes a restart. */
  raise: ((job: PbsJob, sizes: Sizes) => Promise<void>) | null;
  resume(job: PbsJob): Promise<void>;
  /** Sends a job back to the queue as it is. It refuses one that may not be rerun. */
  rerun(job: PbsJob): Promise<void>;
  /** Sends a job back to the queue. Where there is no `raise`, it gets `sizes` on the way, under a system hold. */
  restart(job: PbsJob, sizes: Sizes): Promise<Restart>;
  /**
   * Takes up a `restart` that was cut off, of the job as it was in its run number `run`, and lifts the hold
   * unless the job `wasHeld` before. Gives null if the job had not left its nodes, and then it stays on them.
   */
  finishRestart(job: PbsJob, begun: { run: number; sizes: Sizes; wasHeld: boolean }): Promise<Restart | null>;
}
