// Folders that a killed jobgauge may leave behind. Their maker holds a lock on each, which the kernel
// drops with the process, so the next jobgauge can tell the abandoned from the busy. A pid in the name
// could not: pids are reused, and mean nothing in another container.

import { closeSync, constants, existsSync, fstatSync, mkdirSync, openSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { addon } from "../addon/load.js";
import { errnoName } from "../errors.js";
import { namesIn } from "./names.js";

export interface Claim {
  path: string;
  /** Lets go of the lock. Removing the folder is up to the caller. */
  release(): void;
}

const SUFFIX = /^[0-9a-f]{10}$/;
const AS_FOLDER = constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW;

/** The name need not be secret, because making a folder fails if the name is taken. */
export function uniqueName(prefix: string): string {
  return `${prefix}${Math.floor(Math.random() * 16 ** 10)
    .toString(16)
    .padStart(10, "0")}`;
}

function tryClaim(path: string): Claim | null {
  const fd = openSync(path, AS_FOLDER);
  let claimed = false;
  try {
    claimed = fstatSync(fd).uid === process.geteuid?.() && addon().tryLock(fd) && existsSync(path);
  } finally {
    if (!claimed) closeSync(fd);
  }
  return claimed ? { path, release: () => closeSync(fd) } : null;
}

/** Makes a folder and locks it. */
export function claimNewFolder(path: string, mode: number): Claim {
  // In the instant before it is locked, another jobgauge can take it for abandoned and remove it.
  for (let tries = 0; tries < 1000; tries++) {
    try {
      mkdirSync(path, mode);
    } catch (error) {
      if (tries === 0 || errnoName(error) !== "EEXIST") throw error;
    }
    try {
      const claim = tryClaim(path);
      if (claim) return claim;
    } catch (error) {
      if (errnoName(error) === "ENOENT") continue;
      rmdirSync(path);
      throw error;
    }
  }
  rmdirSync(path);
  throw new Error(`cannot lock ${path}`);
}

/** Calls `remove` for each of this user's folders that has a `uniqueName(prefix)` and that nobody holds. */
export function sweepAbandoned(parent: string, prefix: string, remove: (path: string) => void): void {
  for (const name of namesIn(parent)) {
    if (!name.startsWith(prefix) || !SUFFIX.test(name.slice(prefix.length))) continue;
    let claim: Claim | null = null;
    try {
      claim = tryClaim(join(parent, name));
      if (claim) remove(claim.path);
    } catch {
      // The folder is another user's, or still in use. Tidying up must not stop a job.
    } finally {
      claim?.release();
    }
  }
}
