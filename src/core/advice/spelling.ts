import type { Summary } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { schedulerNamed } from "../schedulers/jobs.js";
import type { Resources } from "../schedulers/scheduler.js";
import { growthOf } from "./cpus-and-time.js";
import { isOneTask, sharersOfLimit } from "./evidence.js";

/** Gives the tasks among which the request's CPUs are to be divided, or null if it is to leave the CPUs as they are. */
function tasksOf({ request, job, command, cpus }: Summary): number | null {
  // A job that got more than it asked for will do so again, and a number for each task could change how many it has.
  if (job?.askedCpus !== undefined && growthOf(request.cpus, cpus) === 1) return null;
  // Its tasks have no CPU to give up, and a variable that the option would set can change what its script does.
  if ((job?.tasksOnNode ?? 0) >= (cpus ?? Infinity) && growthOf(request.cpus, cpus) === 1) return null;
  // Only a command's own environment tells that its job has no more than one.
  return job?.tasksOnNode ?? (job && !command ? null : 1);
}

type Amounts = Pick<Resources, "memoryBytes" | "cpus" | "tasks" | "isPerCpu">;

function ofJob(summary: Summary, memoryBytes: number): Amounts {
  const { request, job, cpus: given } = summary;
  const tasks = tasksOf(summary);
  const isPerCpu = given !== null && job?.asked?.isPerCpu === true;
  // Memory for each CPU depends on how many the job will have. An older file advises none.
  return { memoryBytes, tasks, isPerCpu, cpus: isPerCpu && tasks === null ? given : (request.cpus ?? given) };
}

/** No option is for the memory of one task, so its request is spelt as that of a node full of such tasks. */
function ofLikeTasks(summary: Summary, memoryBytes: number): Amounts {
  const { request, job, cpus: given } = summary;
  const tasks = sharersOfLimit(summary);
  const ofNode = { memoryBytes: memoryBytes * tasks, isPerCpu: job?.asked?.isPerCpu === true };
  if (job?.tasksPerCpu) return { ...ofNode, tasks: null, cpus: tasks / job.tasksPerCpu };
  const cpus = request.cpus ?? given;
  return { ...ofNode, tasks, cpus: cpus && cpus * tasks };
}

/** Spells the suggested request as the job's scheduler takes it or, outside a job, as each common one does. */
export function spellingsOf(summary: Summary): string[] {
  const { request, job } = summary;
  if (request.memoryBytes === null) return ["none"];
  const own = schedulerNamed(job?.scheduler);
  const resources = {
    ...(isOneTask(summary) ? ofLikeTasks : ofJob)(summary, request.memoryBytes),
    timeSeconds: request.timeSeconds,
    gpus: request.gpus,
    perGpu: job?.askedPerGpu ? { ...job.askedPerGpu, gpus: request.gpus || job.gpuIds?.length || 1 } : null,
    tasksToPin: job?.mostTasksOnNode ?? null,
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
