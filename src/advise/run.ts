// What the advice needs to know of one run.
import { basename } from "node:path";
import { growthOf, TIME_MARGIN, TOLERATED_DELAY, withTimeMargin } from "../core/advice/cpus-and-time.js";
import { ranOutOfTime } from "../core/advice/doubts.js";
import { bytesGiven, secondsBefore } from "../core/advice/evidence.js";
import { withMargin } from "../core/advice/request.js";
import { withoutOwnFigure } from "../core/advice/steps.js";
import { cpuSeconds, runningSeconds } from "../core/sampling/span.js";
import type { Summary } from "../core/sampling/summary.js";

export interface Asked {
  memoryBytes: number | null;
  cpus: number | null;
  timeSeconds: number | null;
}

export interface Run {
  /** A run that was cut short failed, was cancelled, has not ended, or may have carried on from an earlier one. */
  outcome: "finished" | "out-of-memory" | "timed-out" | "cut-short";
  inputBytes: number | null;
  neededBytes: number;
  /** The request that the run's own summary makes, for the CPUs that it had. */
  requestBytes: number;
  /** Whether that request is a guess, and the sentences that explain it. */
  guess: boolean;
  reasons: string[];
  /** The time for which it ran, less any for which it was suspended. */
  seconds: number;
  /** How many of the CPUs that it had it can use, and the time that it would take with those. */
  cpus: number;
  secondsOnCpus: number;
  /** This is more than it had if its threads queued. */
  wantedCpus: number;
  asked: Asked;
}

const INTERPRETER = /^((ba|da|k|z)?sh|python[\d.]*|perl|ruby|Rscript|julia|node)$/;

function programOf([program, script = "-"]: string[]): string | null {
  const name = program === undefined ? null : basename(program);
  return INTERPRETER.test(name ?? "") && !script.startsWith("-") ? `${name} ${basename(script)}` : name;
}

export function labelOf({ label, job, command }: Summary): string {
  return label || job?.name || programOf(command ?? []) || "unnamed";
}

function outcomeOf(summary: Summary): Run["outcome"] {
  const { oom, postMortem, job, exit, complete, request } = summary;
  // Where OOM kills cannot be seen, any SIGKILL may have been one. A shell gives 137 for a child that was killed.
  const mayBeKill = oom === null && (exit?.signal === "SIGKILL" || exit?.code === 137);
  if (oom?.kills || postMortem || job?.state === "out-of-memory") return "out-of-memory";
  if (ranOutOfTime(summary)) return "timed-out";
  if (mayBeKill) return "out-of-memory";
  if (!complete || job?.restarts || (job?.state ?? "completed") !== "completed") return "cut-short";
  const hasSucceeded = exit ? exit.code === 0 : job?.state === "completed" || !request.guess;
  return hasSucceeded ? "finished" : "cut-short";
}

/** A workflow's task knows best what it asked for, since the job that it ran in may be that of the whole workflow. */
function askedBy(summary: Summary): Asked {
  const { task, job, cpus } = summary;
  if (task) return { memoryBytes: task.memoryBytes, cpus: task.cpus, timeSeconds: task.timeSeconds };
  return { memoryBytes: bytesGiven(summary) || null, cpus: job && cpus, timeSeconds: job?.timeLimitSeconds ?? null };
}

function cpusOf(summary: Summary, seconds: number): Pick<Run, "cpus" | "secondsOnCpus" | "wantedCpus"> {
  const { request, task } = summary;
  const wantedCpus = request.cpus ?? summary.cpus ?? 1;
  const had = summary.cpus ?? wantedCpus;
  const usable = Math.min(wantedCpus, had);
  // With more CPUs than its rule gave it, a task would start more threads, and its memory would not be what was measured.
  const cpus = Math.min(usable, task?.cpus || usable);
  const delay = cpus < usable ? (cpuSeconds(summary) ?? 0) / cpus : cpus < had ? TOLERATED_DELAY * seconds : 0;
  const measured = secondsBefore(summary) + seconds + delay;
  // A finished run's own request is longer than that explains if the file cache spared it much.
  const requested = outcomeOf(summary) === "finished" ? (request.timeSeconds ?? 0) : 0;
  const secondsOnCpus = requested > withTimeMargin(measured) ? requested / (1 + TIME_MARGIN) : measured;
  return { cpus, secondsOnCpus, wantedCpus: task ? cpus : wantedCpus };
}

/** Gives null if the work ran where it was not measured. */
export function runOf(summary: Summary): Run | null {
  const { request, memory, inputBytes } = summary;
  if (request.memoryBytes === null) return null;
  const seconds = Math.max(runningSeconds(summary), 0);
  return {
    outcome: outcomeOf(summary),
    inputBytes,
    neededBytes: memory.peakNeededBytes,
    requestBytes: Math.ceil(request.memoryBytes / growthOf(request.cpus, summary.cpus)),
    guess: request.guess,
    // The advice says these things in its own words, of all the runs together, or has other figures for them.
    reasons: request.reasons
      .map(withoutOwnFigure)
      .filter(
        (reason) =>
          !/^(The request is for this command alone.* beside it|Threads queued.* so the request|The time covers)/.test(
            reason,
          ),
      ),
    seconds,
    ...cpusOf(summary, seconds),
    asked: askedBy(summary),
  };
}

/** Gives the request for what a run was seen to need, whatever it might have gone on to. */
export function seenRequestBytes({ neededBytes, requestBytes }: Run): number {
  return Math.min(withMargin(neededBytes), requestBytes);
}
