// What Torque and OpenPBS have in common, as far as memory goes.

import type { JobState as Ending } from "../../core/sampling/summary.js";
import type { ResourceList } from "../../core/schedulers/scheduler.js";
import type { Sizes } from "./size.js";

export type JobState =
  | "queued"
  | "running"
  /** The job was suspended by qsig or by Maui. Nothing says why. */
  | "suspended"
  /**
   * The job is suspended, and is the scheduler's to resume. OpenPBS shows a job whose resume is pending in the same
   * way.
   */
  | "preempted"
  /** The job is exiting, or is on its way back to the queue. */
  | "leaving"
  | "over";

/** A job that is queued, leaving or over has no usage and no nodes. */
export interface PbsJob {
  id: string;
  name: string;
  owner: string;
  queue: string;
  mailUsers: string[];
  state: JobState;
  /** How often the job has been started. */
  run: number;
  rerunnable: boolean;
  hasSystemHold: boolean;
  /** The wall time used, as PBS prints it. It stands still while the job is suspended. */
  walltime: string;
  requested: Sizes;
  /** On OpenPBS this leaves out file cache, once memory_hook.py has measured the job. */
  used: Sizes;
  /** How many hosts the job runs on. Several vnodes may be one host. */
  hostCount: number;
  /** The part of the job's memory that is on each of its nodes. The parts add up to 1. */
  shares: Map<string, number>;
  /**
   * The memory that the scheduler has reserved for the job, and so left out of its nodes' `availableBytes`. Suspending
   * a job usually gives that back.
   */
  bookedBytes: number;
  /** The job's chunks on OpenPBS, such as 2:mem=1gb. On Torque it is empty. */
  select: string;
}

/** What the agent records of a job. Unlike a `PbsJob`, it keeps its sizes when it is over. */
export interface PbsDetails extends Pick<PbsJob, "name" | "owner" | "state" | "run" | "hostCount"> {
  account: string | null;
  /** How its last run ended, or null if that is not over. */
  ending: Ending | null;
  /** The MPI processes that its select asks for, or 0 where there is none. */
  tasks: number;
  /** The CPUs and the memory of all its hosts together. */
  cpus: number | null;
  memoryBytes: number | null;
  timeLimitSeconds: number | null;
  resourceList: ResourceList;
}

/** A job whose entry in the listing could not be read. */
export interface OddJob {
  /** The job's id, or null if not even that could be read. */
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
  /** The memory that the scheduler has not reserved, which is not the same as free memory. It can be negative. */
  availableBytes: number;
  adminSuspendedJobs: string[];
}

export interface Cluster {
  nodes: Map<string, Node>;
  largestHostBytes: number;
}

/** The `resources_max` of the server, and of each queue by its name. */
export interface Maxima {
  server: Sizes;
  queues: Map<string, Sizes>;
}

export interface Restart {
  /** Why the job went back to the queue with its old request, or null if it has the new one. */
  notRaised: string | null;
}

/** A Torque or OpenPBS server. Each method throws as `outputOf` does. */
export interface Server {
  /** Whether the scheduler itself suspends a job for its memory. Where it does not, memory_hook.py does. */
  suspendsForMemory: boolean;
  listJobs(): Promise<Listing>;
  /** Reads one job. `id` may leave out the server's name. */
  showJob(id: string): Promise<PbsJob>;
  /** Reads several jobs in one call, and gives those that the server knows by the ids that were asked for. */
  describeJobs(ids: string[]): Promise<Map<string, PbsDetails>>;
  /** Lists nodes. The result has at least each `wanted` node that the scheduler knows. */
  listNodes(wanted: Set<string>, jobs: PbsJob[]): Promise<Cluster>;
  readMaxima(): Promise<Maxima>;
  /** Changes the request of a job that has started. It is null on a server where that takes a restart. */
  raise: ((job: PbsJob, sizes: Sizes) => Promise<void>) | null;
  resume(job: PbsJob): Promise<void>;
  /** Sends a job back to the queue as it is. It refuses one that may not be rerun. */
  rerun(job: PbsJob): Promise<void>;
  /** Sends a job back to the queue. Where there is no `raise`, it gets `sizes` on the way, under a system hold. */
  restart(job: PbsJob, sizes: Sizes): Promise<Restart>;
  /**
   * Finishes a `restart` that was cut off. `begun.run` is the job's run number when the restart began. The hold is
   * lifted unless the job `wasHeld` before. Returns null if the job had not left its nodes, and then it stays on them.
   */
  finishRestart(job: PbsJob, begun: { run: number; sizes: Sizes; wasHeld: boolean }): Promise<Restart | null>;
}
