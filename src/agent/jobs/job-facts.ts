// What the agent can find out about a job without asking its scheduler. Nothing here is the job's to choose.

import { join } from "node:path";
import { userName } from "../../base/users.js";
import { cpusOf } from "../../core/linux/cgroup/cpuset.js";
import { type CgroupHost, readWords } from "../../core/linux/cgroup/host.js";
import { MEMORY_FILES, memoryVersion } from "../../core/linux/cgroup/memory-files.js";
import { ownerOfProcesses } from "../../core/linux/cgroup/owner.js";
import { deepestFirst, processesIn } from "../../core/linux/cgroup/subtree.js";
import { ageSecondsOf } from "../../core/linux/proc/process.js";
import { type Job, NO_JOB_DETAILS } from "../../core/sampling/summary.js";
import type { Sighting } from "./discovery.js";

export interface JobFacts {
  job: Job & Required<Pick<Job, "uid" | "requestedBytes">>;
  cpuList: number[] | null;
}

function ownerOf(host: CgroupHost, { place, status, match }: Sighting): number | null {
  // The uids inside a container or a service need not be people on this host.
  if (match.scheduler === "none") return status.uid;
  return match.uid ?? ownerOfProcesses(host.procDir, place.dir);
}

/** A scheduler fills a job's cgroup in after making it, so what `known` lacks may have come since. */
export function factsOf(host: CgroupHost, sighting: Sighting, id: string, known?: Job | null): JobFacts {
  const { place, match } = sighting;
  const uid = known?.uid || (ownerOf(host, sighting) ?? known?.uid ?? null);
  const [text] = readWords(join(place.dir, MEMORY_FILES[memoryVersion(host)].limit));
  const limit = Number(text) <= Number.MAX_SAFE_INTEGER ? Number(text) : null;
  const loan = known?.loan;
  const requestedBytes = loan?.requestedBytes ?? (text === undefined ? (known?.requestedBytes ?? null) : limit);
  const user = uid === null ? null : userName(uid);
  const job = { scheduler: match.scheduler, id, user, ...NO_JOB_DETAILS, uid, requestedBytes };
  return { job: loan ? { ...job, loan } : job, cpuList: cpusOf(host, place.path) };
}

/**
 * A cgroup's folder is dated when the kernel first makes an inode for it, which it does again after
 * dropping one. So for a job that was there before the agent, its oldest process has a say too.
 */
export function ageSecondsOfJob(host: CgroupHost, { place, status, match }: Sighting, wasThere: boolean): number {
  const ages = [(Date.now() - Math.min(status.atimeMs, status.ctimeMs)) / 1000];
  if (wasThere && match.scheduler !== "none") {
    const pids = deepestFirst(place.dir, 16).flatMap((dir) => processesIn(dir).slice(0, 2));
    ages.push(...pids.map((pid) => ageSecondsOf(host.procDir, pid) ?? 0));
  }
  return Math.max(...ages, 0);
}
