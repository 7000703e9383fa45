// A folder that one process at a time keeps its state in. The kernel drops the lock with the process.
import { closeSync, constants, mkdirSync, openSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { addon } from "../addon/load.js";
import { JobgaugeError, reasonOf } from "../errors.js";
import { printable } from "../printable.js";
import { isTrusted } from "./trust.js";

export interface StateFolder {
  dir: string;
  release(): void;
}

/** The lock's file is private, because anyone who can open a file can lock it. */
export function openLockIn(dir: string): number {
  return openSync(join(dir, "lock"), constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
}

function prepare(dir: string): number {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (!isTrusted(statSync(dir))) throw new Error("it must be a folder that only this user can write to");
    return openLockIn(dir);
  } catch (cause) {
    throw new JobgaugeError("STATE_UNUSABLE", printable(`cannot keep state in ${dir}: ${reasonOf(cause)}`), { cause });
  }
}

/** Makes the folder, private, if need be. Throws STATE_UNUSABLE, or STATE_LOCKED once `waitMs` has passed. */
export async function claimStateFolder(path: string, waitMs = 0): Promise<StateFolder> {
  const dir = resolve(path);
  const lock = prepare(dir);
  try {
    for (const deadline = performance.now() + waitMs; !addon().tryLock(lock); await pause(10)) {
      if (performance.now() >= deadline) {
        throw new JobgaugeError("STATE_LOCKED", printable(`another jobgauge is using ${dir}`));
      }
    }
  } catch (error) {
    closeSync(lock);
    throw error;
  }
  return { dir, release: () => closeSync(lock) };
}
