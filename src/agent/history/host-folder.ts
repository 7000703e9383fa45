import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { addon } from "../../base/addon/load.js";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { openLockIn, type StateFolder } from "../../base/files/state-folder.js";
import { isTrusted } from "../../base/files/trust.js";
import { FORMAT_FILE, HISTORY_FORMAT, RUNNING, requireKnownHistory, safeName } from "./layout.js";

const { O_RDWR, O_CREAT, O_NOFOLLOW } = constants;
const STICKY = 0o1000;

/** Makes a folder that everyone can enter, whatever the umask, because users must be able to reach their records. */
export function makeFolder(dir: string): string {
  if (mkdirSync(dir, { recursive: true, mode: 0o755 }) !== undefined) chmodSync(dir, 0o755);
  return dir;
}

function requireTrusted(dir: string, status: Stats): void {
  if (status.isDirectory() && isTrusted(status)) return;
  throw new Error(`${dir} must be a folder that only the agent's user can write to`);
}

/** Makes this host's folder if need be, and locks it. Throws STATE_LOCKED, STATE_UNUSABLE or FORMAT_TOO_NEW. */
export function claimHostFolder(stateDir: string, host: string): StateFolder {
  const dir = resolve(stateDir, safeName(host));
  let lock: number | undefined;
  try {
    makeFolder(stateDir);
    const top = statSync(stateDir);
    // In a sticky folder, others can add names and cannot touch ours.
    if (top.mode & STICKY) top.mode &= ~0o022;
    requireTrusted(stateDir, top);
    for (const each of [dir, join(dir, RUNNING)]) {
      makeFolder(each);
      requireTrusted(each, lstatSync(each));
    }

    lock = openLockIn(dir);
    if (!addon().tryLock(lock)) throw new JobgaugeError("STATE_LOCKED", `another agent is using ${dir}`);
    checkFormat(dir);
    const fd = lock;
    return { dir, release: () => closeSync(fd) };
  } catch (cause) {
    if (lock !== undefined) closeSync(lock);
    if (cause instanceof JobgaugeError) throw cause;
    const message = `cannot keep history in ${stateDir}: ${reasonOf(cause)}. Choose another folder with --state-dir.`;
    throw new JobgaugeError("STATE_UNUSABLE", message, { cause });
  }
}

function checkFormat(dir: string): void {
  const fd = openSync(join(dir, FORMAT_FILE), O_RDWR | O_CREAT | O_NOFOLLOW, 0o644);
  try {
    const text = readFileSync(fd, "utf8");
    requireKnownHistory(dir, text);
    fchmodSync(fd, 0o644);
    if (text === "") writeFileSync(fd, `${HISTORY_FORMAT}\n`);
  } catch (error) {
    // A full disk must not keep the agent from sampling, and an empty file means this format.
    if (errnoName(error) !== "ENOSPC") throw error;
  } finally {
    closeSync(fd);
  }
}
