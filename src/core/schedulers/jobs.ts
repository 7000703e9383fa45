// Answers questions about jobs by asking each scheduler's description in turn.
import { join } from "node:path";
import { MiB } from "../../base/units.js";
import { userName } from "../../base/users.js";
import type { CgroupHost } from "../linux/cgroup/host.js";
import { childNames } from "../linux/cgroup/subtree.js";
import type { Job, JobDetails } from "../sampling/summary.js";
import { SCHEDULERS, type SchedulerId } from "./index.js";
import type { Ask, JobEnvironment, PlaceInJob, Scheduler, ScriptFacts } from "./scheduler.js";

export interface JobLocation extends PlaceInJob {
  scheduler: SchedulerId;
}

/** Names the schedulers for a message: "Slurm, PBS or Torque". */
export const ANY_SCHEDULER = SCHEDULERS.map(({ label }) => label)
  .join(", ")
  .replace(/, (?=[^,]*$)/, " or ");

/** Gives nothing for "none", and for a scheduler that only a later version knows. */
export function schedulerNamed(id: string | undefined): Scheduler | undefined {
  return SCHEDULERS.find((scheduler) => scheduler.id === id);
}

export function isSchedulerRoot(name: string): boolean {
  return SCHEDULERS.some((scheduler) => scheduler.isRoot(name));
}

export function parseJobPath(path: string): JobLocation | null {
  for (const scheduler of SCHEDULERS) {
    const place = scheduler.locate(path);
    if (place) return { scheduler: scheduler.id, ...place };
  }
  return null;
}

/** Names a job's cgroup, or one beneath it, as its owner would: "job 42", or "step 0 of job 42". */
export function describeCgroup(path: string): string | null {
  const job = parseJobPath(path);
  if (!job) return null;
  return path === job.jobPath ? `job ${job.id}` : (schedulerNamed(job.scheduler)?.describeBelowJob?.(path) ?? null);
}

/** Whether someone who types `wanted` means this job. They may leave out the server that PBS adds to the number. */
export function meansJob(wanted: string, id: string): boolean {
  return id === wanted || (isNumbered(wanted) && id.startsWith(`${wanted}.`));
}

/** Whether this is an id that users know, and not one such as a SLUID. */
export function isNumbered(id: string): boolean {
  return /^\d/.test(id);
}

/** Gives the id that users know a job by, or else the one in the path of its cgroup, which is `jobDir`. */
export function knownIdOf(job: Pick<Job, "scheduler" | "id">, jobDir: string, procDir: string): string {
  return (isNumbered(job.id) ? null : schedulerNamed(job.scheduler)?.numberOf?.(jobDir, procDir)) ?? job.id;
}

/** Lists the jobs that have a cgroup on this host, each under the id that users know. */
export function listJobs(host: CgroupHost): JobLocation[] {
  const jobsAt = (path: string, dir: string): JobLocation[] => {
    const job = parseJobPath(path);
    return job
      ? [{ ...job, id: knownIdOf(job, dir, host.procDir) }]
      : childNames(dir).flatMap((name) => jobsAt(join(path, name), join(dir, name)));
  };
  const mount = host.memory?.mounts[0];
  return mount ? jobsAt(mount.root, mount.mountPoint) : [];
}

/** Gives a field from the first scheduler whose variables have it. */
export function fromEnvironment(
  env: NodeJS.ProcessEnv,
  field: Exclude<keyof JobEnvironment, "resourceList" | "ofScripts">,
): string | undefined {
  return SCHEDULERS.map((scheduler) => scheduler.readEnvironment(env)[field]).find(Boolean);
}

function jobInEnvironment(env: NodeJS.ProcessEnv): Pick<Job, "scheduler" | "id"> | null {
  for (const scheduler of SCHEDULERS) {
    const { id } = scheduler.readEnvironment(env);
    if (id) return { scheduler: scheduler.id, id };
  }
  return null;
}

function askedFor({ nodeMemory, cpuMemory, nodeCpus }: JobEnvironment): Job["asked"] {
  const mebibytes = cpuMemory ? Number(cpuMemory) : Number(nodeMemory) / Number(nodeCpus);
  if (!Number.isFinite(mebibytes) || mebibytes <= 0) return undefined;
  return { memoryPerCpuBytes: mebibytes * MiB, isPerCpu: Boolean(cpuMemory) };
}

function wholeNumberIn(text: string | undefined): number | null {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : null;
}

/** Reads a list between commas. Anything but a number or a UUID, such as "NoDevFiles", is no GPU. */
export function gpuIdsIn(list: string | undefined): string[] {
  return list?.split(",").filter((id) => /^(\d+$|GPU-|MIG-)/.test(id)) ?? [];
}

function detailsFrom({ name, account, arrayId, arrayIndex, timeLimitSeconds }: JobEnvironment): JobDetails {
  // PBS spells an array as 123[].server.
  const [number = null] = /^\d+/.exec(arrayId ?? "") ?? [];
  const index = number === null ? null : wholeNumberIn(arrayIndex);
  return {
    name: name || null,
    arrayId: index === null ? null : number,
    arrayIndex: index,
    account: account || null,
    timeLimitSeconds: wholeNumberIn(timeLimitSeconds) || null,
    state: null,
  };
}

/** A job, with the CPUs that its scheduler says it has on this node and for each task. */
export interface OwnJob {
  job: Job;
  nodeCpus: number | null;
  taskCpus: number | null;
  ofScripts: ScriptFacts;
}

/**
 * Gives the job that this process is part of. The environment serves where the path cannot: at a site without
 * cgroups, and for the number behind a SLUID. It only labels the user's own summary, so it is not a matter of trust.
 */
export function ownJob(
  location: JobLocation | null,
  env: NodeJS.ProcessEnv,
  ask?: Ask,
  command?: string[],
): OwnJob | null {
  const job = location && isNumbered(location.id) ? location : (jobInEnvironment(env) ?? location);
  if (!job) return null;
  const scheduler = schedulerNamed(job.scheduler);
  const said = { ...scheduler?.readEnvironment(env), ...scheduler?.lookUp?.(env, ask, command) };
  const asked = askedFor(said);
  const user = userName(process.getuid?.() ?? 0);
  const details = detailsFrom(said);
  const beforeEnd = (seconds: number): string => new Date((Number(said.endTime) - seconds) * 1000).toJSON();
  const endsAt = details.timeLimitSeconds && beforeEnd(0);
  const startedAt = details.timeLimitSeconds && beforeEnd(details.timeLimitSeconds);
  const tasksOnNode = wholeNumberIn(said.nodeTasks) ?? 1;
  const askedCpus = Number(said.taskCpus) * tasksOnNode;
  const tasksPerCpu = tasksOnNode / Number(said.nodeCpus);
  // The shell of salloc has a step too, whose number is near the highest that there is.
  const inParallelStep = location?.inParallelStep ?? /^\d{1,9}$/.test(said.step ?? "");
  const mostTasksOnNode = wholeNumberIn(said.tasksToPin);
  const nodeCount = wholeNumberIn(said.nodeCount) ?? 1;
  const gpuIds = gpuIdsIn(said.gpus);
  const perGpu = { memory: Boolean(said.gpuMemory) && !asked, cpus: Boolean(said.gpuCpus) };
  const restarts = wholeNumberIn(said.restarts);
  const more = {
    ...said.ofScripts,
    ...(restarts && { restarts }),
    ...(said.partCount && { heterogeneous: { id: job.id, offset: 0 } }),
    ...(asked && { asked }),
    ...(asked?.isPerCpu === false && { requestedBytes: Number(said.nodeMemory) * MiB }),
    ...(tasksOnNode > 1 && { tasksOnNode }),
    ...(inParallelStep && { inParallelStep, ...(tasksPerCpu > 1 && { tasksPerCpu }) }),
    ...(askedCpus < Number(said.nodeCpus) && !said.gpuCpus && { askedCpus }),
    ...(mostTasksOnNode && { mostTasksOnNode }),
    ...(nodeCount > 1 ? { nodeCount } : said.resourceList && { resourceList: said.resourceList }),
    ...((perGpu.memory || perGpu.cpus) && { askedPerGpu: perGpu }),
    ...(gpuIds.length > 0 && { gpuIds }),
    ...(startedAt && { startedAt }),
    ...(endsAt && { endsAt }),
  };
  return {
    job: { scheduler: job.scheduler, id: job.id, user, ...details, ...more },
    nodeCpus: wholeNumberIn(said.nodeCpus) || null,
    taskCpus: wholeNumberIn(said.taskCpus) || null,
    ofScripts: said.ofScripts ?? {},
  };
}
