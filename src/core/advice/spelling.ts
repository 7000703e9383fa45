import type { Summary } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { schedulerNamed } from "../schedulers/jobs.js";
import { growthOf } from "./cpus-and-time.js";
import { tasksSharingMemory } from "./evidence.js";

/** Gives the tasks among which the request's CPUs are to be divided, or null if it is to leave the CPUs as they are. */
function tasksOf({ request, job, command, cpus }: Summary): number | null {
  // A job that got more than it asked for will do so again, and a number for each task could change how many it has.
  if (job?.askedCpus !== undefined && growthOf(request.cpus, cpus) === 1) return null;
  // Its tasks have no CPU to give up, and a variable that the option would set can change what its script does.
  if ((job?.tasksOnNode ?? 0) >= (cpus ?? Infinity) && growthOf(request.cpus, cpus) === 1) return null;
  // Only a command's own environment tells that its job has no more than one.
  return job?.tasksOnNode ?? (job && !command ? null : 1);
}

/** Spells the suggested request as the job's scheduler takes it or, outside a job, as each common one does. */
export function spellingsOf(summary: Summary): string[] {
  const { request, job, source, cpus: given } = summary;
  const { memoryBytes, timeSeconds } = request;
  if (memoryBytes === null) return ["none"];
  const isPerTask = source.scope === "task";
  const tasks = isPerTask ? 1 : tasksOf(summary);
  const sharing = tasksSharingMemory(summary);
  // No option is for the memory of one task.
  const isPerCpu = isPerTask ? sharing === null : given !== null && job?.asked?.isPerCpu === true;
  // Memory for each CPU depends on how many the job will have. An older file advises none.
  const cpus = isPerCpu && tasks === null ? given : (request.cpus ?? given);
  const own = schedulerNamed(job?.scheduler);
  const gpus = (request.gpus || job?.gpuIds?.length || 1) / (isPerTask ? (job?.tasksOnNode ?? 1) : 1);
  const resources = {
    memoryBytes: memoryBytes * (sharing ?? 1),
    cpus,
    tasks,
    timeSeconds,
    gpus: request.gpus,
    isPerCpu,
    perGpu: job?.askedPerGpu ? { ...job.askedPerGpu, gpus } : null,
    tasksToPin: isPerTask && sharing === null ? null : (job?.mostTasksOnNode ?? null),
    nodeCount: job?.nodeCount ?? 1,
    resourceList: job?.resourceList ?? null,
    isInJob: own !== undefined,
  };
  if (own) return [own.spellRequest(resources)];
  return SCHEDULERS.filter((each) => each.isCommon).map((each) => `${each.spellRequest(resources)} (${each.label})`);
}

export function spellRequest(summary: Summary): string {
  return spellingsOf(summary).join(" or ");
}
