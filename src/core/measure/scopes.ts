// What each scope takes, and whether this process can have it.
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { hasCode, JobgaugeError, messageOf } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
import { ageSecondsOfProcesses } from "../linux/cgroup/age.js";
import { ChildCgroup } from "../linux/cgroup/child.js";
import { cpusOf, threadsPerCore } from "../linux/cgroup/cpuset.js";
import {
  type Cgroup,
  type CgroupHost,
  cgroupOfProcess,
  placeAt,
  readMembership,
  readWords,
} from "../linux/cgroup/host.js";
import { requireReadable } from "../linux/cgroup/locate.js";
import { MEMORY_FILES, memoryVersion } from "../linux/cgroup/memory-files.js";
import type { Job, Scope } from "../sampling/summary.js";
import {
  ANY_SCHEDULER,
  fromEnvironment,
  type JobLocation,
  type OwnJob,
  ownJob,
  parseJobPath,
} from "../schedulers/jobs.js";
import type { Ask } from "../schedulers/scheduler.js";

/** Where this process finds itself. */
export interface Surroundings extends Omit<OwnJob, "job"> {
  host: CgroupHost;
  own: Cgroup | null;
  place: JobLocation | null;
  job: Job | null;
  env: NodeJS.ProcessEnv;
}

/**
 * In a step, Enroot shows the step's cgroup as the root, with its tasks beneath. Where tasks have no cgroups, it shows
 * the job's with its steps. In a job's script it shows the script's own cgroup, as other containers do. A container that
 * holds the whole node, its scheduler included, is told from that by its first process, which is in the same cgroup.
 */
function placeInContainer(host: CgroupHost, own: Cgroup, env: NodeJS.ProcessEnv): JobLocation | null {
  const { path } = own.memory;
  if (!host.memory) return null;
  const isInJob = host.memory.mounts.some((mount) => mount.isAboveNamespace)
    ? /^\/(step|task)_\w+$/.test(path)
    : path === "/" && readMembership(host, 1).get(host.memory.controller)?.startsWith("/..");
  const job = isInJob ? ownJob(null, env)?.job : null;
  if (!job || job.scheduler === "none") return null;
  const { inParallelStep = false } = job;
  const taskPath = /^\/(task_\d+)?$/.test(path) ? path : null;
  return { scheduler: job.scheduler, id: job.id, uid: null, jobPath: "/", taskPath, inParallelStep };
}

const NOTABLE_FALL_BYTES = 64 * MiB;
const NOTABLE_STAGED_BYTES = 8 * MiB;

/** File cache stays in a cgroup, so what that has lost since its peak is mostly what earlier commands needed. */
function fallFromPeak(host: CgroupHost, dir: string): number {
  const { watermark, usage } = MEMORY_FILES[memoryVersion(host)];
  return Number(readWords(join(dir, watermark))[0]) - Number(readWords(join(dir, usage))[0]);
}

function tmpfsBytesIn(host: CgroupHost, path: string): number {
  const dir = placeAt(host.memory, path)?.dir;
  const words = dir ? readWords(join(dir, "memory.stat")) : [];
  return Number(words[words.indexOf(memoryVersion(host) === 1 ? "total_shmem" : "shmem") + 1]);
}

/** The files that a script puts in tmpfs for a step are charged to the script, and are in no task's cgroup. */
function stagedForStep(host: CgroupHost, own: Cgroup, { jobPath, taskPath }: JobLocation): number {
  return tmpfsBytesIn(host, jobPath) - tmpfsBytesIn(host, taskPath ? dirname(taskPath) : own.memory.path);
}

/** With `ask`, it asks the job's scheduler for what the environment lacks. `command` is the one to be measured. */
export function survey(host: CgroupHost, env: NodeJS.ProcessEnv, ask?: Ask, command?: string[]): Surroundings {
  const own = cgroupOfProcess(host, "self");
  const place = own && (parseJobPath(own.memory.path) ?? placeInContainer(host, own, env));
  const { job = null, nodeCpus = null, taskCpus = null, ofScripts = {} } = ownJob(place, env, ask, command) ?? {};
  const dir = place && placeAt(host.memory, place.jobPath)?.dir;
  if (job && dir) job.startedAt ??= new Date(Date.now() - 1000 * ageSecondsOfProcesses(host.procDir, dir)).toJSON();
  const earlierBytes = dir ? fallFromPeak(host, dir) : 0;
  if (job && earlierBytes > NOTABLE_FALL_BYTES) job.earlierBytes = earlierBytes;
  const stagedBytes = own && place?.inParallelStep ? stagedForStep(host, own, place) : 0;
  if (job && stagedBytes > NOTABLE_STAGED_BYTES) job.stagedBytes = stagedBytes;
  // The options of a job that asked for one thread of each core count cores already.
  if (job && place && fromEnvironment(env, "threadsPerCore") !== "1") {
    const threads = threadsPerCore(cpusOf(host, place.jobPath), nodeCpus);
    if (threads) job.threadsPerCore = threads;
  }
  return { host, own, place, job, nodeCpus, taskCpus, ofScripts, env };
}

/** The scopes that `run` tries when it is not told which, best first. */
export function scopesToTry({ place }: Surroundings): Scope[] {
  // For one task of several, the job's figures would be everyone's.
  return [place?.inParallelStep ? "task" : "job", "command", "tree"];
}

export function cpusIn({ job, nodeCpus, taskCpus }: Surroundings, scope: Scope): number {
  const asTask = scope !== "job" && job?.inParallelStep === true;
  return (asTask ? taskCpus : nodeCpus) ?? availableParallelism();
}

function unavailable(reason: string, cause?: unknown): JobgaugeError {
  return new JobgaugeError("SCOPE_UNAVAILABLE", reason, { cause });
}

function requireOwnCgroup({ host, own }: Surroundings): Cgroup {
  if (own) return own;
  throw unavailable(host.memory ? "this process's cgroup is not mounted here" : "this host has no memory cgroups");
}

/** On v1 the CPU counters have a hierarchy of their own, in which a container's root may be the whole node's. */
function cpuPlaceOf({ version, memory, cpu }: Cgroup, place: JobLocation): JobLocation | null {
  if (!cpu) return null;
  if (version === 2 || (cpu.path === memory.path && cpu.path !== "/")) return place;
  const cpuPlace = parseJobPath(cpu.path);
  return cpuPlace?.id === place.id ? cpuPlace : null;
}

/** The cgroup of the job, or of the task, that this process is in. Throws SCOPE_UNAVAILABLE. */
export function enclosingCgroup(surroundings: Surroundings, scope: "job" | "task"): Cgroup {
  const { host, place, job } = surroundings;
  const own = requireOwnCgroup(surroundings);
  if (!place) {
    throw unavailable(
      job ? `job ${job.id} has no memory cgroup that can be seen from here` : `this is not a ${ANY_SCHEDULER} job`,
    );
  }
  const level = scope === "job" ? "jobPath" : "taskPath";
  const memory = placeAt(host.memory, place[level]);
  if (!memory) throw unavailable(`job ${place.id} has no cgroup for ${scope === "job" ? "itself here" : "each task"}`);

  const cgroup = { version: own.version, memory, cpu: placeAt(host.cpu, cpuPlaceOf(own, place)?.[level]) };
  try {
    requireReadable(cgroup);
  } catch (cause) {
    throw unavailable(messageOf(cause), cause);
  }
  return cgroup;
}

/**
 * On v1 a kill is counted only in the victim's own cgroup, which is where a scheduler looks for it. So inside a job
 * the `command` scope stays in this process's cgroup, unless it has to set a limit. Gives null anywhere else.
 */
export function cgroupToStayIn({ own, place }: Surroundings): Cgroup | null {
  if (own?.version !== 1 || !place) return null;
  return { ...own, cpu: cpuPlaceOf(own, place) && own.cpu };
}

/** A new cgroup for the `command` scope. Throws SCOPE_UNAVAILABLE. */
export function makeCommandCgroup(surroundings: Surroundings, ownerPid: number): ChildCgroup {
  return new ChildCgroup(surroundings.host, requireOwnCgroup(surroundings), ownerPid);
}

export function isUnavailable(error: unknown): error is JobgaugeError {
  return hasCode(error, "SCOPE_UNAVAILABLE");
}
