import type { Summary } from "../sampling/summary.js";
import { SCHEDULERS } from "../schedulers/index.js";
import { schedulerNamed } from "../schedulers/jobs.js";

/** Spells the suggested request as the job's scheduler takes it or, outside a job, as each common one does. */
export function spellingsOf({ request, job, source, command, cpus: given }: Summary): string[] {
  const { memoryBytes, timeSeconds } = request;
  if (memoryBytes === null) return ["none"];
  // An older file advises no CPUs, and memory for each of them depends on how many there are.
  const cpus = request.cpus ?? given;
  const isPerTask = source.scope === "task";
  const isPerCpu = cpus !== null && job?.asked?.isPerCpu === true;
  const own = schedulerNamed(job?.scheduler);
  const gpus = (request.gpus || job?.gpuIds?.length || 1) / (isPerTask ? (job?.tasksOnNode ?? 1) : 1);
  const resources = {
    memoryBytes,
    cpus,
    // Only a command's own environment tells how many tasks its job has.
    tasks: isPerTask ? 1 : (job?.tasksOnNode ?? (job && !command ? null : 1)),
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
