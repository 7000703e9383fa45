import { rmdirSync, unlinkSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { errnoName } from "../../base/errors.js";
import { claimNewFolder, sweepAbandoned, uniqueName } from "../../base/files/claimed-folder.js";
import type { Watch } from "../sampling/watch.js";

export interface MarkSocket {
  dir: string;
  path: string;
  /** Removes the socket and its folder. Call it once the watch has ended. */
  remove(): void;
}

const SOCKET_NAME = "socket";

function removeFolder(dir: string): void {
  for (const remove of [() => unlinkSync(join(dir, SOCKET_NAME)), () => rmdirSync(dir)]) {
    try {
      remove();
    } catch (error) {
      if (errnoName(error) !== "ENOENT") throw error;
    }
  }
}

function listenIn(parent: string, watch: Watch, launcherPid: number): MarkSocket {
  // A temporary folder can be on a network, where a lock on a folder is not seen from other hosts.
  const prefix = `.jobgauge-marks-${hostname()
    .replace(/\..*|\//g, "")
    .slice(-24)}-`;
  sweepAbandoned(parent, prefix, removeFolder);
  const claim = claimNewFolder(join(parent, uniqueName(prefix)), 0o700);
  const remove = (): void => {
    try {
      removeFolder(claim.path);
    } finally {
      claim.release();
    }
  };
  const path = join(claim.path, SOCKET_NAME);
  try {
    watch.listen(path, launcherPid);
  } catch (error) {
    remove();
    throw error;
  }
  return { dir: claim.path, path, remove };
}

/** Has `watch` take marks from a socket in a new private folder. Throws if there is nowhere to put one. */
export function listenPrivately(watch: Watch, launcherPid: number): MarkSocket {
  let firstFailure: unknown;
  // A job may copy or empty its temporary folder, so that is the last resort.
  const jobs = resolve(tmpdir());
  const others = ["/tmp", "/var/tmp", "/dev/shm"].filter((parent) => parent !== jobs);
  for (const parent of [...others, jobs]) {
    try {
      return listenIn(parent, watch, launcherPid);
    } catch (error) {
      firstFailure ??= error;
    }
  }
  throw firstFailure;
}
