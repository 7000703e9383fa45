// Root trusts nothing that a user can write.
import { closeSync, constants, fstatSync, openSync, type Stats } from "node:fs";
import { errnoName, JobgaugeError, reasonOf } from "../errors.js";
import { printable } from "../printable.js";

/** Whether nobody but root and this process's user can have made it or changed it. */
export function isTrusted({ uid, mode }: Stats): boolean {
  return (uid === 0 || uid === process.geteuid?.()) && (mode & 0o022) === 0;
}

function objectionTo(status: Stats): string | null {
  if (!status.isFile()) return "it is not a regular file";
  if (status.nlink !== 1) return "it has another name elsewhere";
  return isTrusted(status) ? null : "another user owns it or can write to it";
}

/**
 * Opens a file in a folder that others can write to, such as a spool. Gives a descriptor for the caller to
 * close, or null if there is no such file. Throws INPUT_UNTRUSTED or INPUT_UNREADABLE.
 */
export function openTrusted(path: string): number | null {
  const refuse = (why: string): JobgaugeError => new JobgaugeError("INPUT_UNTRUSTED", printable(`${path}: ${why}`));
  let fd: number;
  try {
    // A FIFO would otherwise block until someone wrote to it.
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (cause) {
    if (errnoName(cause) === "ENOENT") return null;
    if (errnoName(cause) === "ELOOP") throw refuse("it is a symbolic link");
    throw new JobgaugeError("INPUT_UNREADABLE", printable(`${path}: ${reasonOf(cause)}`), { cause });
  }
  const objection = objectionTo(fstatSync(fd));
  if (objection === null) return fd;
  closeSync(fd);
  throw refuse(objection);
}
