import { JobgaugeError } from "../../base/errors.js";
import { abbreviated } from "../../base/printable.js";

/** Makes the REPLY_INVALID error for output of a PBS command that cannot be understood. */
export function unexpected(expected: string, found: string | undefined): JobgaugeError {
  const got = found === undefined ? "nothing" : `"${abbreviated(found, 80)}"`;
  return new JobgaugeError("REPLY_INVALID", `expected ${expected}, but got ${got}`);
}
