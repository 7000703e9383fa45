import { errnoName, JobgaugeError, reasonOf } from "../../../base/errors.js";
import { printable } from "../../../base/printable.js";

/** Makes the error for a command whose outcome is "failed". */
export function couldNotRun(command: readonly string[], cause: Error): JobgaugeError {
  const name = printable(command[0] ?? "");
  return errnoName(cause) === "ENOENT"
    ? new JobgaugeError("COMMAND_NOT_FOUND", `cannot run "${name}": command not found`, { cause })
    : new JobgaugeError("COMMAND_NOT_RUNNABLE", `cannot run "${name}": ${reasonOf(cause)}`, { cause });
}
