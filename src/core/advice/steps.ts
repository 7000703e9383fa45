// What the scripts and steps of a Slurm job demand of its request. native/core/proc/steps.hpp follows the steps.
import { formatBytes } from "../../base/units.js";
import { bytesGiven, type Demand, type Evidence, isForWholeJob, sizingOf } from "./evidence.js";

/** Whether each step is held to the memory of its own CPUs or GPUs, and some step had fewer than the job. */
export function hasStepsWithShares(evidence: Evidence): boolean {
  const { job, signs } = evidence;
  const isShared = Boolean(job?.asked?.isPerCpu || job?.askedPerGpu?.memory);
  return isForWholeJob(evidence) && isShared && signs.stepScale !== undefined;
}

/** Gives the CPUs that the steps need in order to run as they did, or 0 if they would shrink with the job. */
export function cpusOfSteps(evidence: Evidence): number {
  return isForWholeJob(evidence) ? (evidence.signs.stepCpus ?? 0) : 0;
}

/**
 * `measuredBytes` is a request that covers all else, and `requestFor` gives one for a step that needs so many
 * bytes. What the job had was enough, unless a doubt says otherwise.
 */
export function demandOfSteps(
  evidence: Evidence,
  measuredBytes: number,
  requestFor: (bytes: number) => number,
): Demand[] {
  const { stepMemoryBytes, scaledStepBytes = 0, stepScale = 1 } = evidence.signs;
  const givenBytes = bytesGiven(evidence) || (evidence.memory.limitBytes ?? 0);
  const demands: Demand[] = [];
  // What a script makes of a smaller figure is unknown: a heap that is too small, or a size below zero.
  const variable = sizingOf(evidence).memoryVariable;
  if (variable) {
    demands.push({
      limitBytes: givenBytes,
      explain: () =>
        `The job's script uses ${variable}, so the request keeps the memory that it had. Without that, ${formatBytes(measuredBytes)} would do.`,
    });
  }
  if (isForWholeJob(evidence) && stepMemoryBytes !== undefined) {
    demands.push({
      limitBytes: Math.min(stepMemoryBytes, givenBytes),
      explain: () =>
        `The request covers the memory that srun is told to give the job's steps. Without that, ${formatBytes(measuredBytes)} would do.`,
    });
  }
  if (hasStepsWithShares(evidence)) {
    demands.push({
      limitBytes: Math.min(stepScale * requestFor(scaledStepBytes / stepScale), givenBytes),
      explain: () =>
        "Each step has only its share of the job's memory, so the request is for the step that needed most.",
    });
  }
  return demands;
}

/** What one run would do with, if its steps asked for nothing, does not hold for other runs or nodes. */
export function withoutOwnFigure(reason: string): string {
  return reason.replace(/ Without that, .*/, "");
}
