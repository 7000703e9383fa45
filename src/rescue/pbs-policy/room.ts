// The room on each node during one pass. The scheduler's figure leaves out what suspended jobs still hold, what
// jobs use or are allowed beyond their requests, and what this pass has promised.
import { isOnNodes } from "../../clients/pbs/job.js";
import type { Cluster, PbsJob } from "../../clients/pbs/server.js";
import type { Resource } from "../../clients/pbs/size.js";
import { type Entry, limitsOf } from "./records.js";

/** Returns the resource whose request bounds the job's physical memory. */
export function footprintOf({ requested }: PbsJob): Resource {
  return requested.mem === undefined && requested.vmem !== undefined ? "vmem" : "mem";
}

/**
 * Returns the memory that a job holds or may take: the most of what is booked, what it uses, and its limit if it may
 * run.
 */
function claimOf(job: PbsJob, entry: Entry | undefined): number {
  const resource = footprintOf(job);
  const mayRun = job.state === "running" || (job.state === "preempted" && entry?.allowed[resource] !== undefined);
  return Math.max(job.bookedBytes, job.used[resource] ?? 0, mayRun ? (limitsOf(job, entry)[resource] ?? 0) : 0);
}

export class Room {
  readonly #cluster: Cluster;
  readonly #freeBytes = new Map<string, number>();
  readonly #claims = new Map<PbsJob, number>();

  constructor(cluster: Cluster, jobs: PbsJob[], entries: Map<string, Entry>) {
    this.#cluster = cluster;
    for (const [name, { totalBytes }] of cluster.nodes) this.#freeBytes.set(name, totalBytes);
    const present = jobs.filter(isOnNodes);
    for (const job of present) this.#take(job, job.bookedBytes);
    // The scheduler's figure may be older than the list of jobs, and miss one that the last pass resumed.
    for (const [name, { availableBytes }] of cluster.nodes) {
      this.#freeBytes.set(name, Math.min(availableBytes, this.#freeBytes.get(name) ?? 0));
    }
    for (const job of present) this.reserve(job, claimOf(job, entries.get(job.id)));
  }

  /** Returns why the room on the job's nodes cannot be known or used, or null if it can. */
  obstacleTo(job: PbsJob): string | null {
    for (const name of job.shares.keys()) {
      const node = this.#cluster.nodes.get(name);
      if (!node) return `the scheduler does not list its node ${name}`;
      if (node.adminSuspendedJobs.includes(job.id)) return "it was admin-suspended";
      if (node.obstacle !== null) return `its node ${name} ${node.obstacle}`;
    }
    return null;
  }

  /** Returns the most that the job could have in all, if it grows on each of its nodes in proportion. */
  mostFor(job: PbsJob): number {
    let moreBytes = Number.MAX_SAFE_INTEGER;
    for (const [name, share] of job.shares) {
      if (share > 0) moreBytes = Math.min(moreBytes, (this.#freeBytes.get(name) ?? 0) / share);
    }
    return Math.round((this.#claims.get(job) ?? 0) + moreBytes);
  }

  /** Whether the job could ever start again, if it were requeued at this size. */
  couldHold(job: PbsJob, bytes: number): boolean {
    return [...job.shares.values()].every((share) => share * bytes <= this.#cluster.largestHostBytes);
  }

  /** Sets aside room for the job to have `bytes` in all, unless it has that much already. */
  reserve(job: PbsJob, bytes: number): void {
    if (bytes > (this.#claims.get(job) ?? 0)) this.#take(job, bytes);
  }

  #take(job: PbsJob, bytes: number): void {
    const moreBytes = bytes - (this.#claims.get(job) ?? 0);
    this.#claims.set(job, bytes);
    for (const [name, share] of job.shares) {
      this.#freeBytes.set(name, (this.#freeBytes.get(name) ?? 0) - share * moreBytes);
    }
  }
}
