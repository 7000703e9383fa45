// What the agent knows of a job, from its cgroup and from its scheduler.

import { join } from "node:path";
import { userName } from "../../base/users.js";
import { ageSecondsOfProcesses } from "../../core/linux/cgroup/age.js";
import { cpusOf, threadsPerCore } from "../../core/linux/cgroup/cpuset.js";
import { type CgroupHost, readWords } from "../../core/linux/cgroup/host.js";
import { MEMORY_FILES, memoryVersion } from "../../core/linux/cgroup/memory-files.js";
import { ownerOfProcesses } from "../../core/linux/cgroup/owner.js";
import { type Job, NO_JOB_DETAILS, type Subject } from "../../core/sampling/summary.js";
import { isNumbered } from "../../core/schedulers/jobs.js";
import { MOST_NAME_LENGTH } from "../history/rows.js";
import type { Sighting } from "./discovery.js";
import type { Report } from "./informants.js";

export interface JobFacts {
  job: Job & Required<Pick<Job, "uid" | "requestedBytes">>;
  cpuList: number[] | null;
  /** How many CPUs the job has on this node. */
  cpus: number | null;
}

/** A name is its owner's text, and is stored many times over. */
export function clipped(text: string): string {
  return text.slice(0, MOST_NAME_LENGTH);
}

function ownerOf(host: CgroupHost, { place, status, match }: Sighting): number | null {
  // The uids inside a container or a service need not be people on this host.
  if (match.scheduler === "none") return status.uid;
  return match.uid ?? ownerOfProcesses(host.procDir, place.dir);
}

/** Where Slurm allows a job more than its request, memory.high is the request. Gives undefined if the cgroup has gone. */
function limitOf(host: CgroupHost, dir: string): number | null | undefined {
  const files = memoryVersion(host) === 1 ? [MEMORY_FILES[1].limit] : [MEMORY_FILES[2].limit, "memory.high"];
  const words = files.flatMap((file) => readWords(join(dir, file)));
  const limits = words.map(Number).filter((bytes) => bytes <= Number.MAX_SAFE_INTEGER);
  if (words.length === 0) return undefined;
  return limits.length > 0 ? Math.min(...limits) : null;
}

export function hasBeenReported({ restarts }: Job): boolean {
  return restarts !== undefined;
}

/** Any other job keeps what it had, or is one that its scheduler has said nothing of. */
export function mayHaveCompleted(job: Job): boolean {
  return hasBeenReported(job) && (job.state ?? "completed") === "completed";
}

function ownedBy(uid: number | null): Pick<JobFacts["job"], "uid" | "user"> {
  return { uid, user: uid === null ? null : userName(uid) };
}

/**
 * Reads what the cgroup shows. A scheduler fills that in after making it, so what `known` lacks may have come since. What
 * the scheduler has reported stays.
 */
export function factsOf(
  host: CgroupHost,
  sighting: Sighting,
  id: string,
  known?: Partial<Pick<Subject, "job" | "cpus">> & Partial<Pick<JobFacts, "cpuList">>,
): JobFacts {
  const { place, match } = sighting;
  const before = { user: null, ...NO_JOB_DETAILS, uid: null, requestedBytes: null, ...known?.job };
  const sluid = match.scheduler === "slurm" && !isNumbered(match.name) ? match.name : undefined;
  const job = { scheduler: match.scheduler, ...before, id, ...(sluid && { sluid }) };
  const isReported = hasBeenReported(job);
  const cpuList = cpusOf(host, place.path) ?? known?.cpuList ?? null;
  const limit = job.loan?.requestedBytes ?? limitOf(host, place.dir);
  const keepsRequest = limit === undefined || (isReported && job.requestedBytes !== null);
  const keepsOwner = job.uid !== null && (isReported || job.uid !== 0);
  const cpus = (isReported ? known?.cpus : null) ?? cpuList?.length ?? null;
  return {
    job: {
      ...job,
      threadsPerCore: job.threadsPerCore ?? threadsPerCore(cpuList, cpus),
      ...ownedBy(keepsOwner ? job.uid : (ownerOf(host, sighting) ?? job.uid)),
      requestedBytes: keepsRequest ? job.requestedBytes : limit,
    },
    cpuList,
    cpus,
  };
}

/** Adds what the scheduler says. `isLast` is for a job whose cgroup has gone, and which may be running again elsewhere. */
export function withReport(facts: JobFacts, report: Report, isLast: boolean): JobFacts {
  const { job, cpuList } = facts;
  const { name, account, arrayId, arrayIndex, heterogeneous, timeLimitSeconds, hostCount, suspendedSeconds } = report;
  const restarts = job.restarts ?? report.restarts;
  const isLaterRun = report.ending === "requeued" || report.restarts > restarts;
  const state = isLaterRun ? "requeued" : report.ending;
  const named = {
    ...job,
    ...ownedBy(report.uid ?? job.uid),
    name: name && clipped(name),
    account: account && clipped(account),
    arrayId,
    arrayIndex,
    heterogeneous,
    restarts,
    state: isLast ? state : null,
  };
  // The request of a later run may have been changed.
  if (isLaterRun) return { ...facts, job: named };

  // The scheduler gives only the sums over a job's nodes. Where those may differ, this node's cgroup knows better.
  const share = (whole: number | null): number | null => Math.round((whole ?? 0) / hostCount) || null;
  const [evenBytes, evenCpus] = [share(report.memoryBytes), share(report.cpus)];
  const isEven = hostCount === 1 || report.isMemoryEven;
  const ownCpus = hostCount > 1 && cpuList && cpuList.length < (report.cpus ?? 0) ? cpuList.length : null;
  const requestedBytes = isEven ? (evenBytes ?? job.requestedBytes) : (job.requestedBytes ?? evenBytes);
  const cpus = ownCpus ?? evenCpus ?? facts.cpus;
  return {
    job: {
      ...named,
      ...report.form,
      threadsPerCore: threadsPerCore(cpuList, cpus),
      requestedBytes,
      timeLimitSeconds,
      suspendedSeconds: suspendedSeconds || undefined,
    },
    cpuList,
    cpus,
  };
}

/** For a job of one CPU, squeue says the same of both ways to ask for memory, and only the job's environment tells. */
export function withMemoryPerCpu(facts: JobFacts, memoryPerCpuBytes: number | undefined): JobFacts {
  const { job, cpus } = facts;
  if (cpus !== 1 || job.asked || !memoryPerCpuBytes || memoryPerCpuBytes !== job.requestedBytes) return facts;
  return { ...facts, job: { ...job, asked: { memoryPerCpuBytes, isPerCpu: true } } };
}

/** Whether a job's cgroup was reported as it was made, was found by a search, or is one that an earlier run left behind. */
export type Origin = "new" | "searched" | "reused";

export const ageMsOfFolder = ({ status }: Sighting): number => Date.now() - Math.min(status.atimeMs, status.ctimeMs);

/**
 * A cgroup's folder is dated when the kernel first makes an inode for it, which it does again after
 * dropping one. So for a job that was there before the agent, its oldest process has a say too.
 */
export function ageSecondsOfJob(host: CgroupHost, sighting: Sighting, origin: Origin): number {
  const { place, match } = sighting;
  const ofFolder = origin === "reused" ? 0 : ageMsOfFolder(sighting) / 1000;
  const asksProcesses = origin !== "new" && match.scheduler !== "none";
  return Math.max(ofFolder, asksProcesses ? ageSecondsOfProcesses(host.procDir, place.dir) : 0);
}
