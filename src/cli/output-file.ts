import { closeSync, constants, fstatSync, ftruncateSync, openSync, unlinkSync } from "node:fs";
import { hostname } from "node:os";
import { errnoName, JobgaugeError, reasonOf } from "../support/errors.js";
import { type Console, writeAll } from "./console.js";

/** Where an output will go. It has been shown to be writable, and nothing there has been changed yet. */
export interface OutputFile {
  /** The descriptor that it shares with the console, if any. */
  sharedFd: number | null;
  /** Replaces the contents. Throws OUTPUT_UNWRITABLE. */
  write(text: string): void;
}

/** Fills in %h, %j, %s and %t, so that the tasks of one srun can share a command line and not a file. */
export function expandName(pattern: string, env: NodeJS.ProcessEnv): string {
  const values: Record<string, string> = {
    h: hostname().replace(/\..*/, ""),
    j: env.SLURM_JOB_ID ?? env.PBS_JOBID ?? "none",
    s: env.SLURM_STEP_ID ?? (env.SLURM_JOB_ID === undefined ? "none" : "batch"),
    t: env.SLURM_PROCID ?? env.PBS_TASKNUM ?? "0",
    "%": "%",
  };
  return pattern.replace(/%([hjst%])/g, (_, letter: string) => (values[letter] ?? "").replaceAll("/", "_"));
}

/**
 * `holderPid` is the process whose descriptors the user means by /dev/fd/N: under `run` that is the
 * launcher, which is what the shell started.
 */
export function prepareOutput(option: string, name: string, console: Console, holderPid: number): OutputFile {
  const guarded = <T>(action: () => T): T => {
    try {
      return action();
    } catch (cause) {
      throw new JobgaugeError("OUTPUT_UNWRITABLE", `${option}: cannot write ${name}: ${reasonOf(cause)}`, { cause });
    }
  };
  const aliases: Record<string, string> = { "-": "1", "/dev/stdout": "1", "/dev/stderr": "2" };
  const number = Object.hasOwn(aliases, name) ? aliases[name] : /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(name)?.[1];
  if (number === "1" || number === "2") {
    const sharedFd = number === "1" ? console.out : console.error;
    return { sharedFd, write: (text) => guarded(() => writeAll(sharedFd, text)) };
  }

  const { O_WRONLY, O_CREAT, O_APPEND } = constants;
  const early = guarded(() =>
    number === undefined ? probe(name) : openSync(`/proc/${holderPid}/fd/${number}`, O_WRONLY | O_APPEND),
  );
  const write = (text: string): void => {
    const fd = early ?? openSync(name, O_WRONLY | O_CREAT);
    try {
      if (early === null) ftruncateSync(fd);
      writeAll(fd, text);
    } finally {
      closeSync(fd);
    }
  };
  return { sharedFd: null, write: (text) => guarded(() => write(text)) };
}

/** Returns a descriptor for a pipe or a device, which cannot be opened twice, and null for a regular file. */
function probe(path: string): number | null {
  try {
    closeSync(openSync(path, "wx"));
    unlinkSync(path);
    return null;
  } catch (error) {
    if (errnoName(error) !== "EEXIST") throw error;
  }
  const fd = openSync(path, constants.O_WRONLY | constants.O_CREAT);
  if (!fstatSync(fd).isFile()) return fd;
  closeSync(fd);
  return null;
}
