// What the advice needs to know of one run.
import { basename } from "node:path";
import { bytesGiven } from "../core/advice/evidence.js";
import { withMargin } from "../core/advice/request.js";
import { cpuSeconds } from "../core/sampling/span.js";
import type { Summary } from "../core/sampling/summary.js";

export interface Asked {
  memoryBytes: number | null;
  cpus: number | null;
  timeSeconds: number | null;
}

export interface Run {
  /** A run that was cut short failed, was cancelled, or has not ended. */
  outcome: "finished" | "out-of-memory" | "timed-out" | "cut-short";
  inputBytes: number | null;
  neededBytes: number;
  /** The request that the run's own summary makes. */
  requestBytes: number;
  /** Whether that request is a guess, and the sentences that explain it. */
  guess: boolean;
  reasons: string[];
  /** The time for which it ran, less any for which it was suspended. */
  seconds: number;
  /** The CPUs that it can use, and the time that it would take with those. */
  cpus: number;
  secondsOnCpus: number;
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

function outcomeOf({ oom, postMortem, job, exit, complete, request }: Summary): Run["outcome"] {
  // Where OOM kills cannot be seen, any SIGKILL may have been one. A shell gives 137 for a child that was killed.
  const mayBeKill = oom === null && (exit?.signal === "SIGKILL" || exit?.code === 137);
  if (oom?.kills || postMortem || job?.state === "out-of-memory") return "out-of-memory";
  if (job?.state === "timed-out") return "timed-out";
  if (mayBeKill) return "out-of-memory";
  if (!complete || (job?.state ?? "completed") !== "completed") return "cut-short";
  const hasSucceeded = exit ? exit.code === 0 : job?.state === "completed" || !request.guess;
  return hasSucceeded ? "finished" : "cut-short";
}

/** A workflow's task knows best what it asked for, since the job that it ran in may be that of the whole workflow. */
function askedBy(summary: Summary): Asked {
  const { task, job, cpus } = summary;
  if (task) return { memoryBytes: task.memoryBytes, cpus: task.cpus, timeSeconds: task.timeSeconds };
  return { memoryBytes: bytesGiven(summary) || null, cpus: job && cpus, timeSeconds: job?.timeLimitSeconds ?? null };
}

/** An average hides the bursts of a job that is parallel at times, so that gets a quarter more. */
function cpusUsedBy(summary: Summary, seconds: number): number {
  const used = cpuSeconds(summary);
  if (used === null || seconds === 0) return summary.cpus ?? 1;
  return used / seconds <= 1.05 ? 1 : Math.ceil((1.25 * used) / seconds);
}

/** Gives null if the work ran where it was not measured. */
export function runOf(summary: Summary): Run | null {
  const { request, memory, job, inputBytes } = summary;
  if (request.memoryBytes === null) return null;
  const paused = (summary.suspendedSeconds ?? job?.suspendedSeconds ?? 0) + (job?.loan?.frozenSeconds ?? 0);
  const seconds = Math.max(summary.wallSeconds - paused, 0);
  const asked = askedBy(summary);
  // With more CPUs than it had, a task would start more threads, and its memory would not be what was measured.
  const cpus = Math.max(Math.min(cpusUsedBy(summary, seconds), asked.cpus ?? summary.cpus ?? Infinity), 1);
  return {
    outcome: outcomeOf(summary),
    inputBytes,
    neededBytes: memory.peakNeededBytes,
    requestBytes: request.memoryBytes,
    guess: request.guess,
    reasons: request.reasons,
    seconds,
    cpus,
    secondsOnCpus: Math.max(seconds, (cpuSeconds(summary) ?? 0) / cpus),
    asked,
  };
}

/** Gives the request for what a run was seen to need, whatever it might have gone on to. */
export function seenRequestBytes({ neededBytes, requestBytes }: Run): number {
  return Math.min(withMargin(neededBytes), requestBytes);
}
