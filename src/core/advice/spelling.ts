import type { Summary } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { schedulerNamed } from "../schedulers/jobs.js";

/** Spells the suggested request as the job's scheduler takes it or, outside a job, as each common one does. */
export function spellingsOf({ request, job, source, command, cpus: given }: Summary): string[] {
  const { memoryBytes, timeSeconds } = request;
  if (memoryBytes === null) return ["none"];
  const isPerTask = source.scope === "task";
  // Only a command's own environment tells how many tasks its job has. Where something other than those decided the CPUs,
  // it will do so again, and a number for each task could change how many tasks there are.
  const isLaidOut = !job || (job.askedCpus === undefined && (job.tasksOnNode !== undefined || command !== null));
  const tasks = isPerTask ? 1 : isLaidOut ? (job?.tasksOnNode ?? 1) : null;
  const isPerCpu = given !== null && job?.asked?.isPerCpu === true;
  // Memory for each CPU depends on how many the job will have. An older file advises none.
  const cpus = isPerCpu && tasks === null ? given : (request.cpus ?? given);
  const own = schedulerNamed(job?.scheduler);
  const gpus = (request.gpus || job?.gpuIds?.length || 1) / (isPerTask ? (job?.tasksOnNode ?? 1) : 1);
  const resources = {
    memoryBytes,
    cpus,
    tasks,
    timeSeconds,
    gpus: request.gpus,
    isPerTask,
    isPerCpu,
    perGpu: job?.askedPerGpu ? { ...job.askedPerGpu, gpus } : null,
    tasksToPin: isPerTask ? null : (job?.mostTasksOnNode ?? null),
    nodeCount: job?.nodeCount ?? 1,
    isInJob: own !== undefined,
  };
  if (own) return [own.spellRequest(resources)];
  return SCHEDULERS.filter((each) => each.isCommon).map((each) => `${each.spellRequest(resources)} (${each.label})`);
}

export function spellRequest(summary: Summary): string {
  return spellingsOf(summary).join(" or ");
}
