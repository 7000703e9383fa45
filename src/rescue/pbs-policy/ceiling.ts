// The most that a job may be given.
import { KiB } from "../../base/units.js";
import type { Maxima, PbsJob } from "../../clients/pbs/server.js";
import type { Resource } from "../../clients/pbs/size.js";

export interface Ceiling {
  bytes: number;
  /** The setting that it comes from, in words. */
  source: string;
}

/** Returns the lowest of the policy's own ceiling and the `resources_max` of the job's queue and of the server. */
export function ceilingOf(job: PbsJob, resource: Resource, maxima: Maxima, ownBytes: number | null): Ceiling | null {
  // A job's vmem is raised to keep up with its mem, so a bound on vmem bounds its mem too.
  const bounded: Resource[] = resource === "mem" && job.requested.vmem ? ["mem", "vmem"] : [resource];
  const [lowest] = [
    { bytes: ownBytes, source: "policy.ceiling" },
    ...bounded.flatMap((name) => [
      { bytes: maxima.queues.get(job.queue)?.[name], source: `resources_max.${name} of the queue ${job.queue}` },
      { bytes: maxima.server[name], source: `resources_max.${name} of the server` },
    ]),
  ]
    // PBS counts in KiB.
    .flatMap(({ bytes, source }) => (bytes ? [{ bytes: Math.floor(bytes / KiB) * KiB, source }] : []))
    .toSorted((a, b) => a.bytes - b.bytes);
  return lowest ?? null;
}
