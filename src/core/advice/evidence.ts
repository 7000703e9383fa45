// What a request is worked out from.
import { MiB } from "../../base/units.js";
import type { Signs } from "../figures/signs.js";
import type { Parallelism } from "../sampling/parallelism.js";
import type { Figures, Summary } from "../sampling/summary.js";
import type { ScriptFacts } from "../schedulers/scheduler.js";

export interface Evidence
  extends Figures,
    Pick<
      Summary,
      "command" | "startedAt" | "job" | "task" | "source" | "cpus" | "exit" | "complete" | "sampling" | "postMortem"
    > {
  signs: Signs;
  parallelism: Parallelism;
  /** The highest charged memory in any sample, or null if the samples had none. */
  sampledChargedBytes: number | null;
  /** Whether the job was running before the measurement began, and may have run on after it. */
  isPartOfJob: boolean;
  /** Whether the job's scheduler was asked how the job had ended, and did not say. */
  isEndUnknown?: boolean;
}

/** A reason why the limit must be higher than the memory that was measured calls for. */
export interface Demand {
  /** The lowest limit that is safe. */
  limitBytes: number;
  /** Gives the sentences that say why, and what would make a lower one do. */
  explain(roundUp: (bytes: number) => number): string;
}

/** Whether what was measured is one task of srun. Where tasks have no cgroups, that is in another scope. */
export function isOneTask({ job, source }: Pick<Evidence, "job" | "source">): boolean {
  return source.scope === "task" || (source.scope !== "job" && job?.inParallelStep === true);
}

/** A task of srun shares its limit with the others of its step. A --mem is the same on every node, and so for the fullest. */
export function sharersOfLimit(run: Pick<Evidence, "job" | "source">): number {
  const { asked, mostTasksOnNode, tasksOnNode = 1 } = run.job ?? {};
  if (!isOneTask(run)) return 1;
  return asked?.isPerCpu ? tasksOnNode : (mostTasksOnNode ?? tasksOnNode);
}

/** Gives the memory that the scheduler gave to what was measured, or 0 if that is not known. */
export function bytesGiven(run: Pick<Evidence, "job" | "source" | "cpus" | "memory">): number {
  const { job, cpus, memory } = run;
  // Outside a job, a limit is likely to be that of a container or a login, and no request of anyone's.
  if (!job) return 0;
  const asked = job.asked && cpus !== null ? Math.floor(job.asked.memoryPerCpuBytes * cpus) : null;
  const ofNode = job.requestedBytes ?? memory.limitBytes ?? 0;
  if (!isOneTask(run)) return asked ?? ofNode;
  const bytes = job.asked?.isPerCpu ? (asked ?? 0) / (job.tasksPerCpu ?? 1) : ofNode / sharersOfLimit(run);
  return Math.floor(bytes / MiB) * MiB;
}

/** The request of a task, whether of srun or of a workflow, is for only a part of the job that it runs in. */
export function isForWholeJob({ job, source, task }: Evidence): boolean {
  return job !== null && source.scope === "job" && !task;
}

/** A job holds less than this beside any command, such as its script's shell. */
const NOTABLE_OTHERS_BYTES = 16 * MiB;

export function hasNeighbours({ memory }: Evidence): boolean {
  return (memory.peakOthersBytes ?? 0) > NOTABLE_OTHERS_BYTES;
}

/** Gives how the job's scripts size what they run. A command that is one of several is not sized by the whole job. */
export function sizingOf(evidence: Evidence): ScriptFacts {
  return evidence.task || hasNeighbours(evidence) ? {} : (evidence.job ?? {});
}

/**
 * Slurm shows a --signal only in the line that submitted the job. The signal goes to the job's script or to its steps, so
 * without that line, only a job that is seen to have no use for one is sure to have none. The time of a workflow's task is
 * not the job's.
 */
export function mayHaveUnseenSignal(run: Pick<Evidence, "job" | "command" | "task" | "source" | "signs">): boolean {
  const { job, command, task, signs } = run;
  if (job?.scheduler !== "slurm" || job.isSubmitLineRead || task) return false;
  const isUnread = !command && !job.areScriptsRead;
  return isUnread || isOneTask(run) || Boolean(job.signalSeconds || job.catchesSignals || signs.remoteLaunchers);
}

/** Whether the scheduler or the command's exit says that it did not succeed. */
export function hasFailed({ job, exit }: Evidence): boolean {
  return (job?.state ?? "completed") !== "completed" || (exit ? exit.code !== 0 : false);
}

/** Whether the run shows all of the job's work. */
export function hasEndedWell(evidence: Evidence): boolean {
  const { complete, isPartOfJob, isEndUnknown, oom, job } = evidence;
  const isKnown = !isEndUnknown && job?.areScriptsRead !== false;
  return complete && !isPartOfJob && !job?.restarts && isKnown && !oom?.kills && !hasFailed(evidence);
}

/** The least margin of a request for time has room for a start that takes this long. */
const BRIEF_START_SECONDS = 30;

/** Gives the time for which the job had run when the measurement began, or 0 if that was brief or is not known. */
export function secondsBefore({ job, task, startedAt }: Pick<Evidence, "job" | "task" | "startedAt">): number {
  // What came before a workflow's task may have been other tasks, in the job of the whole workflow.
  if (task) return 0;
  const seconds = (Date.parse(startedAt) - Date.parse(job?.startedAt ?? "")) / 1000;
  return seconds > BRIEF_START_SECONDS ? seconds : 0;
}

export function usedBytes({ memory }: Evidence): number {
  return memory.peakNeededBytes + memory.overheadBytes;
}
