// A Parasol job's request, state and result. docs/parasol.md is the reference.

import * as v from "valibot";
import { abbreviated } from "../base/printable.js";
import { KiB, MiB } from "../base/units.js";
import { decodeWaitStatus } from "../core/linux/proc/wait-status.js";
import { FileCheck } from "./file-check.js";

/** Below this, a shell may not start. */
export const LEAST_MEMORY_BYTES = 16 * MiB;
/**
 * The limit on a command and its environment together. Linux takes 128 KiB in one argument, and xargs takes that much
 * in all.
 */
export const MOST_COMMAND_BYTES = 100 * KiB;

export const JobRequest = v.object({
  /** A string is run by `sh -c`. An array is a program and its arguments. */
  command: v.union([v.string(), v.array(v.string())]),
  cpus: v.number(),
  memoryBytes: v.number(),
  env: v.record(v.string(), v.string()),
  cwd: v.string(),
  log: v.nullable(v.string()),
  /**
   * A line of a job list has this. Bash runs `script` in the place of `command`, which is the line as it was written.
   * The job fails unless `outputs` then pass.
   */
  listLine: v.optional(v.object({ script: v.string(), outputs: v.array(FileCheck) })),
});
export type JobRequest = v.InferOutput<typeof JobRequest>;

const Figure = v.nullable(v.number());

/** How an attempt ended. */
export const JobEnding = v.object({
  /** The wait status, as `waitpid` gives it. It is null if nobody saw the attempt end. */
  status: Figure,
  host: v.nullable(v.string()),
  startMs: Figure,
  endMs: Figure,
  userSeconds: Figure,
  systemSeconds: Figure,
  residentBytes: Figure,
  totalResidentBytes: v.optional(Figure, null),
  addressSpaceBytes: Figure,
  note: v.nullable(v.string()),
});
export type JobEnding = v.InferOutput<typeof JobEnding>;

export const UNKNOWN_ENDING: JobEnding = {
  status: null,
  host: null,
  startMs: null,
  endMs: null,
  userSeconds: null,
  systemSeconds: null,
  residentBytes: null,
  totalResidentBytes: null,
  addressSpaceBytes: null,
  note: null,
};

export interface ParasolJob {
  /** The job's number, from 1, which names its files. */
  readonly number: number;
  readonly id: string;
  request: JobRequest;
  /**
   * The number of the current attempt, from 1. However often an attempt is given to the hub, it starts once at most.
   */
  attempt: number;
  /** How many attempts started and were then lost. */
  losses: number;
  /**
   * A job goes from open to ended, and to reported once its result has been handed over. A job that is killed goes from
   * open to stopping to killed.
   */
  state: "open" | "stopping" | "killed" | "ended" | "reported";
  ending: JobEnding | null;
}

/** The result of a job. A figure that could not be measured is null. */
export interface JobResult {
  id: string;
  command: string | string[];
  /** The code and the signal are both null for a job that was lost too often to try again. */
  exit: { code: number | null; signal: string | null };
  host: string | null;
  startedAt: string | null;
  endedAt: string | null;
  wallSeconds: number | null;
  cpu: { userSeconds: number | null; systemSeconds: number | null };
  memory: {
    /** The largest resident size that any one of the job's processes reached. It is exact. */
    peakResidentBytes: number | null;
    /** The most that was resident in all its processes at once, with shared pages counted once. It is sampled. */
    peakTotalResidentBytes: number | null;
    /** The largest address space of any one of the job's processes, which is what Parasol limits. It is sampled. */
    peakAddressSpaceBytes: number | null;
    limitBytes: number;
  };
  /** The file with the job's standard output and error. */
  log: string;
  /** How many earlier attempts started and were lost. */
  losses: number;
  /** Why figures are missing, why the command was not run, or which output failed its check. */
  note: string | null;
}

export function resultOf({ id, request, losses, ending }: ParasolJob, log: string): JobResult {
  const { status, host, startMs, endMs, userSeconds, systemSeconds, note, ...sizes } = ending ?? UNKNOWN_ENDING;
  const date = (ms: number | null): string | null => (ms === null ? null : new Date(ms).toISOString());
  return {
    id,
    command: structuredClone(request.command),
    exit: status === null ? { code: null, signal: null } : decodeWaitStatus(status),
    host,
    startedAt: date(startMs),
    endedAt: date(endMs),
    wallSeconds: startMs === null || endMs === null ? null : Math.max(0, endMs - startMs) / 1000,
    cpu: { userSeconds, systemSeconds },
    memory: {
      peakResidentBytes: sizes.residentBytes,
      peakTotalResidentBytes: sizes.totalResidentBytes,
      peakAddressSpaceBytes: sizes.addressSpaceBytes,
      limitBytes: request.memoryBytes,
    },
    log,
    losses,
    note,
  };
}

/** Returns the command in a form that is short, and safe for a terminal. */
export function describeCommand({ command }: Pick<JobRequest, "command">): string {
  return abbreviated([command].flat().join(" ").replaceAll("\t", " "), 60);
}

export function commandBytes({ command, env }: Pick<JobRequest, "command" | "env">): number {
  return Buffer.byteLength([command, ...Object.entries(env)].flat().join("\0"));
}
