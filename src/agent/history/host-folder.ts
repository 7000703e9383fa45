import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { lstat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { addon } from "../../base/addon/load.js";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { openLockIn } from "../../base/files/state-folder.js";
import { isTrusted } from "../../base/files/trust.js";
import { FORMAT_FILE, HISTORY_FORMAT, historyFormat, INDEX, isDay, RUNNING, safeName, USERS } from "./layout.js";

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

/** This host's part of the state folder, which one agent at a time has the lock of. */
export class HostFolder {
  readonly dir: string;
  readonly #stateDir: string;
  #lock: { fd: number; inode: number } | undefined;

  /** Makes the folder if need be, and locks it. Throws as `claim` does. */
  constructor(stateDir: string, host: string) {
    this.dir = resolve(stateDir, safeName(host));
    this.#stateDir = stateDir;
    try {
      this.claim();
    } catch (error) {
      this.release();
      throw error;
    }
  }

  /** Makes whatever is missing, and takes the lock unless it has it. Throws STATE_LOCKED, STATE_UNUSABLE or FORMAT_TOO_NEW. */
  claim(): void {
    const { dir } = this;
    const stateDir = this.#stateDir;
    try {
      makeFolder(stateDir);
      const top = statSync(stateDir);
      // In a sticky folder, others can add names and cannot touch ours.
      if (top.mode & STICKY) top.mode &= ~0o022;
      requireTrusted(stateDir, top);
      requireTrusted(dir, lstatSync(makeFolder(dir)));
      this.#takeLock();
      checkFormat(dir);
      for (const name of [RUNNING, INDEX, USERS])
        requireTrusted(join(dir, name), lstatSync(makeFolder(join(dir, name))));
    } catch (cause) {
      if (cause instanceof JobgaugeError) throw cause;
      const message = `cannot keep history in ${stateDir}: ${reasonOf(cause)}. Choose another folder with --state-dir.`;
      throw new JobgaugeError("STATE_UNUSABLE", message, { cause });
    }
  }

  /** Whether the folder that was claimed has been removed, or another put in its place. */
  isGone(): Promise<boolean> {
    return lstat(join(this.dir, "lock")).then(
      ({ ino }) => ino !== this.#lock?.inode,
      (error: unknown) => errnoName(error) === "ENOENT",
    );
  }

  release(): void {
    if (this.#lock) closeSync(this.#lock.fd);
    this.#lock = undefined;
  }

  #takeLock(): void {
    const fd = openLockIn(this.dir);
    const inode = fstatSync(fd).ino;
    const isHeld = inode === this.#lock?.inode;
    if (isHeld || !addon().tryLock(fd)) {
      closeSync(fd);
      if (isHeld) return;
      throw new JobgaugeError("STATE_LOCKED", `another agent is using ${this.dir}`);
    }
    this.release();
    this.#lock = { fd, inode };
  }
}

function checkFormat(dir: string): void {
  const fd = openSync(join(dir, FORMAT_FILE), O_RDWR | O_CREAT | O_NOFOLLOW, 0o644);
  try {
    const text = readFileSync(fd, "utf8");
    historyFormat(dir, text);
    fchmodSync(fd, 0o644);
    // A folder that has jobs already is of format 1 until they are all in its index.
    if (text === "" && !readdirSync(dir).some(isDay)) writeFileSync(fd, `${HISTORY_FORMAT}\n`);
  } catch (error) {
    // A full disk must not keep the agent from sampling, and an empty file means format 1.
    if (errnoName(error) !== "ENOSPC") throw error;
  } finally {
    closeSync(fd);
  }
}
