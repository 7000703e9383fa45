import {
  closeSync,
  copyFileSync,
  fchmodSync,
  mkdirSync,
  openSync,
  readlinkSync,
  realpathSync,
  renameSync,
  statSync,
  truncateSync,
  unlinkSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { errnoName } from "../../base/errors.js";
import { uniqueName } from "../../base/files/claimed-folder.js";

/** New contents on their way to a file. End it with one of its two methods. */
export interface Draft {
  fd: number;
  commit(): void;
  abandon(): void;
}

/** With these errors a file can be written, though no other can take its place. */
const FIXED_IN_PLACE = new Set<string | undefined>(["EACCES", "EPERM", "EROFS", "EBUSY", "ENAMETOOLONG"]);

function attempt(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/** Follows links, even to a file that does not exist yet. */
function destinationOf(name: string): string {
  const path = join(realpathSync.native(dirname(name)), basename(name));
  try {
    return destinationOf(resolve(dirname(path), readlinkSync(path)));
  } catch (error) {
    if (errnoName(error) === "EINVAL" || errnoName(error) === "ENOENT") return path;
    throw error;
  }
}

/** A regular file that is replaced whole or not at all, and whose earlier contents can be kept out of the way. */
export class ReplaceableFile {
  readonly path: string;
  readonly #mode: number | undefined;
  #isSetAside = false;

  constructor(name: string) {
    this.path = destinationOf(name);
    this.#mode = statSync(this.path, { throwIfNoEntry: false })?.mode;
  }

  get #earlierPath(): string {
    return `${this.path}.jobgauge-old`;
  }

  /** Moves what an earlier run wrote, so that it cannot pass for this run's. One that cannot be moved is emptied. */
  setAside(): void {
    if (this.#mode === undefined) return;
    this.#isSetAside = attempt(() => renameSync(this.path, this.#earlierPath));
    if (!this.#isSetAside) attempt(() => truncateSync(this.path));
  }

  /** Undoes `setAside`, and all that was written since. */
  putBack(): void {
    attempt(() => (this.#isSetAside ? renameSync(this.#earlierPath, this.path) : unlinkSync(this.path)));
  }

  /** Removes what was set aside, by this run or by one that was cut off. */
  dropEarlier(): void {
    attempt(() => unlinkSync(this.#earlierPath));
  }

  /** The job may have removed the folder since the start. */
  remakeFolder(): void {
    attempt(() => mkdirSync(dirname(this.path), { recursive: true }));
  }

  /** Opens a file that has the permissions of the earlier one. */
  open(flags: "w" | "wx", path = this.path): number {
    const mode = this.#mode;
    const fd = openSync(path, flags, mode);
    if (mode !== undefined) attempt(() => fchmodSync(fd, mode & 0o777));
    return fd;
  }

  draft(): Draft {
    const path = join(dirname(this.path), uniqueName(".jobgauge-new-"));
    let fd: number;
    try {
      fd = this.open("wx", path);
    } catch (error) {
      if (!FIXED_IN_PLACE.has(errnoName(error))) throw error;
      return draftInPlace(this.open("w"));
    }
    const remove = (): void => void attempt(() => unlinkSync(path));
    const commit = (): void => {
      try {
        // A network file system may report a full disk only at the close.
        closeSync(fd);
        this.#moveIn(path);
      } finally {
        remove();
      }
    };
    const abandon = (): void => {
      attempt(() => closeSync(fd));
      remove();
    };
    return { fd, commit, abandon };
  }

  #moveIn(path: string): void {
    try {
      renameSync(path, this.path);
    } catch (error) {
      if (!FIXED_IN_PLACE.has(errnoName(error))) throw error;
      copyFileSync(path, this.path);
    }
  }
}

/** Gives a draft that is written straight to `fd`, and closes that at the end. */
export function draftInPlace(fd: number): Draft {
  return { fd, commit: () => closeSync(fd), abandon: () => void attempt(() => closeSync(fd)) };
}
