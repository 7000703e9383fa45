// The one way to run an outside program: an argument list, no shell, a time limit and bounded output.
import { basename } from "node:path";
import { JobgaugeError, reasonOf } from "./errors.js";
import { printable } from "./printable.js";
import { formatBytes, formatSeconds, MiB } from "./units.js";

export interface ProgramOptions {
  timeoutMs: number;
  input?: string;
  cwd?: string;
  /** Added to our own environment. A variable that is undefined is taken out of it. */
  env?: Record<string, string | undefined>;
  /** The limit on each of the program's two outputs. The default is 16 MiB. */
  maxOutputBytes?: number;
  signal?: AbortSignal;
}

/** Bytes that are not UTF-8 arrive as U+FFFD. */
export interface ProgramResult {
  status: number;
  stdout: string;
  stderr: string;
}

/** Loading execa takes a fifth of a second. A daemon calls this at its start, so as not to pay at a busier moment. */
export async function prepareToRunPrograms(): Promise<void> {
  // If it cannot be loaded, each call says so.
  await import("execa").catch(() => {});
}

/**
 * Gives the result whatever the exit status. Throws PROGRAM_NOT_FOUND, PROGRAM_TIMED_OUT, ABORT_ERR, or
 * PROGRAM_FAILED if the program could not start, died of a signal or printed too much.
 */
export async function tryProgram(file: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { timeoutMs, input = "", maxOutputBytes = 16 * MiB, signal, ...place } = options;
  // execa takes longer to load than all the rest of a command.
  const { execa } = await import("execa");
  const name = nameOf(file, args);
  const aborted = (): JobgaugeError => new JobgaugeError("ABORT_ERR", `${name} was aborted`, { cause: signal?.reason });
  // A program that is started only to be killed may still get its request through.
  if (signal?.aborted) throw aborted();
  const child = execa(file, args, {
    ...place,
    ...(signal && { cancelSignal: signal }),
    input,
    timeout: timeoutMs,
    killSignal: "SIGKILL",
    maxBuffer: maxOutputBytes,
    stripFinalNewline: false,
    reject: false,
    // This would install signal handlers in a library user's process.
    cleanup: false,
  });
  // The program's children may hold the pipes open long after it has been killed.
  const giveUp = setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), timeoutMs + 100);
  const result = await child.finally(() => clearTimeout(giveUp));

  if (result.isCanceled) throw aborted();
  if (result.timedOut) {
    throw new JobgaugeError("PROGRAM_TIMED_OUT", `${name} did not finish within ${formatSeconds(timeoutMs / 1000)}`);
  }
  if (result.isMaxBuffer) {
    throw new JobgaugeError("PROGRAM_FAILED", `${name} printed more than ${formatBytes(maxOutputBytes)}`);
  }
  if (result.exitCode !== undefined) return { status: result.exitCode, stdout: result.stdout, stderr: result.stderr };
  if (result.signal) throw new JobgaugeError("PROGRAM_FAILED", `${name} was killed by ${result.signal}`);
  const code = result.code === "ENOENT" ? "PROGRAM_NOT_FOUND" : "PROGRAM_FAILED";
  throw new JobgaugeError(code, printable(`cannot run ${file}: ${reasonOf(result.cause)}`), { cause: result.cause });
}

/** Gives the standard output. Throws as `tryProgram` does, and PROGRAM_FAILED for a status other than 0. */
export async function runProgram(file: string, args: string[], options: ProgramOptions): Promise<string> {
  const result = await tryProgram(file, args, options);
  if (result.status !== 0) throw programFailure(file, args, result);
  return result.stdout;
}

export function programFailure(file: string, args: string[], { status, stdout, stderr }: ProgramResult): JobgaugeError {
  const said = printable((stderr.trim() || stdout.trim()).replace(/\s*\n\s*/g, "; ").slice(0, 300));
  return new JobgaugeError("PROGRAM_FAILED", `${nameOf(file, args)} exited ${status}${said && `: ${said}`}`);
}

function nameOf(file: string, args: string[]): string {
  const line = [basename(file), ...args].join(" ");
  return printable(line.length > 120 ? `${line.slice(0, 117)}...` : line);
}
