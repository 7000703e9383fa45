import { getSystemErrorMap } from "node:util";

/** Stable: programs may depend on these. */
export type ErrorCode =
  | "ABORT_ERR"
  | "BAD_CONFIG"
  | "BAD_OPTION"
  | "CGROUP_UNWRITABLE"
  | "COMMAND_NOT_FOUND"
  | "COMMAND_NOT_RUNNABLE"
  | "FORMAT_TOO_NEW"
  | "INPUT_INVALID"
  | "INPUT_UNREADABLE"
  | "INPUT_UNTRUSTED"
  | "LAUNCHER_FAILED"
  | "OUT_OF_DESCRIPTORS"
  | "OUTPUT_UNWRITABLE"
  | "PROGRAM_FAILED"
  | "PROGRAM_NOT_FOUND"
  | "PROGRAM_TIMED_OUT"
  | "REPLY_INVALID"
  | "REQUEST_REFUSED"
  | "SCOPE_UNAVAILABLE"
  | "SERVICE_DOWN"
  | "SOCKET_UNAVAILABLE"
  | "STATE_LOCKED"
  | "STATE_UNUSABLE"
  | "TARGET_NOT_FOUND"
  | "TARGET_UNREADABLE";

/** A failure whose message says what was expected, what was found, and what to do. */
export class JobgaugeError extends Error {
  override name = "JobgaugeError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** `found` is a clause such as "job.jgr is a recording of format 2". */
export function formatTooNew(found: string, newest: number): JobgaugeError {
  return new JobgaugeError(
    "FORMAT_TOO_NEW",
    `${found}, and this jobgauge reads up to format ${newest}. Use a newer jobgauge.`,
  );
}

export function hasCode<Code extends ErrorCode>(error: unknown, code: Code): error is JobgaugeError & { code: Code } {
  return error instanceof JobgaugeError && error.code === code;
}

function systemError(error: unknown): [name: string, description: string] | undefined {
  const errno = error instanceof Error && "errno" in error ? error.errno : undefined;
  return typeof errno === "number" ? getSystemErrorMap().get(errno) : undefined;
}

/** The name of the system error behind `error`, such as "ENOENT". */
export function errnoName(error: unknown): string | undefined {
  return systemError(error)?.[0];
}

/** An error as Node makes them, from an errno that native code reported. */
export function fromErrno(errno: number): Error {
  const [code, description] = getSystemErrorMap().get(-errno) ?? ["UNKNOWN", `system error ${errno}`];
  return Object.assign(new Error(description), { errno: -errno, code });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Gives only the reason, such as "permission denied", for a message that names the path itself. */
export function reasonOf(error: unknown): string {
  return systemError(error)?.[1] ?? messageOf(error);
}
