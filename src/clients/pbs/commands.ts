// Running the commands of PBS and Maui.
import { join } from "node:path";
import { hasCode, JobgaugeError, messageOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { type ProgramResult, programFailure, tryProgram } from "../../base/program.js";
import { MiB } from "../../base/units.js";
import { findPbsCommand } from "./conf.js";
import type { PbsSettings } from "./settings.js";

export type Command = "qstat" | "qalter" | "qsig" | "qrerun" | "qhold" | "qrls" | "pbsnodes" | "diagnose";

/** A runner gives the result whatever the exit status, and throws as `tryProgram` does. */
export type Runner = (command: Command, args: string[]) => Promise<ProgramResult>;

/** This limit is just under the longest string that Node can hold, and is a listing of about 200,000 jobs. */
const MAX_OUTPUT_BYTES = 500 * MiB;

const UNREACHABLE = /cannot connect to|server may not be running|connection refused/i;
const UNKNOWN_JOB_STATUS = 153;
const MOVED_ON = /job has finished|request invalid for state of job/i;

/** Whether every other job would meet the same error. */
export function isOutage(error: unknown): boolean {
  return hasCode(error, "SERVICE_DOWN") || hasCode(error, "PROGRAM_NOT_FOUND");
}

export function programRunner(settings: PbsSettings, trace: (line: string) => void, signal?: AbortSignal): Runner {
  const { binDir, diagnose, timeoutMs } = settings;
  const found = new Map<Command, string>();
  const pathOf = (command: Command): string => {
    const path = binDir === null ? (found.get(command) ?? findPbsCommand(command, process.env)) : join(binDir, command);
    if (path !== null) found.set(command, path);
    return path ?? command;
  };
  return async (command, args) => {
    const ofMaui = command === "diagnose";
    const files = ofMaui ? (diagnose ? [diagnose] : ["diagnose", "mdiag"]) : [pathOf(command)];
    let cause: unknown;
    for (const file of files) {
      try {
        const result = await tryProgram(file, args, {
          timeoutMs,
          maxOutputBytes: MAX_OUTPUT_BYTES,
          ...(signal && { signal }),
        });
        trace(printable(`${[file, ...args].join(" ")} exited ${result.status}`));
        return result;
      } catch (error) {
        if (!hasCode(error, "PROGRAM_NOT_FOUND")) throw error;
        cause ??= error;
      }
    }
    const advice = ofMaui ? "name Maui's diagnose or Moab's mdiag in pbs.diagnose" : "name its folder in pbs.bin_dir";
    throw new JobgaugeError("PROGRAM_NOT_FOUND", `${messageOf(cause)}. Put it on PATH, or ${advice}.`, { cause });
  };
}

/**
 * Gives the standard output. With the server down, qstat prints a valid and empty listing, so the status decides.
 * Throws SERVICE_DOWN, TARGET_NOT_FOUND for a job that has ended or changed its state, or as `runProgram` does.
 */
export async function outputOf(run: Runner, command: Command, ...args: string[]): Promise<string> {
  return checkedOutput(command, args, await run(command, args));
}

export function checkedOutput(command: Command, args: string[], result: ProgramResult): string {
  if (result.status === 0) return result.stdout;
  const failure = programFailure(command, args, result);
  if (UNREACHABLE.test(result.stderr)) throw new JobgaugeError("SERVICE_DOWN", failure.message);
  const hasMovedOn = result.status === UNKNOWN_JOB_STATUS || MOVED_ON.test(result.stderr);
  throw hasMovedOn ? new JobgaugeError("TARGET_NOT_FOUND", failure.message) : failure;
}
