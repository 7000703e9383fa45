import { closeSync, constants, fstatSync, openSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Console, writeAll } from "../../base/command-line/console.js";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { type Draft, draftInPlace, ReplaceableFile } from "./replaceable-file.js";

const { O_WRONLY, O_APPEND } = constants;

/** The descriptor that a name such as "-" or /dev/fd/3 stands for. */
function descriptorNamed(name: string): number | null {
  const alias = ["-", "/dev/stdout", "/dev/stderr"].indexOf(name);
  if (alias >= 0) return Math.max(alias, 1);
  const number = /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(name)?.[1];
  return number === undefined ? null : Number(number);
}

/** Gives the same text for two names of one file, even one not yet made. A device can be shared, and gives null. */
export function identityOf(name: string): string | null {
  const descriptor = descriptorNamed(name);
  if (descriptor !== null) return `descriptor ${descriptor}`;
  try {
    const status = statSync(name, { throwIfNoEntry: false, bigint: true });
    if (!status) return join(realpathSync(dirname(name)), basename(name));
    return status.isCharacterDevice() ? null : `${status.dev}:${status.ino}`;
  } catch {
    return null;
  }
}

/** Where an output will go. It has been shown to be writable, and nothing there has been changed yet. */
export class OutputFile {
  readonly name: string;
  /** The descriptor that its name stands for, if any. */
  readonly descriptor: number | null;
  /** The descriptor that it shares with the console, if any. */
  readonly sharedFd: number | null = null;
  /** This is null for a pipe, a device or a descriptor. */
  readonly regular: ReplaceableFile | null = null;
  readonly #option: string;
  /** A pipe or a device cannot be opened twice, and so is held from the start. */
  readonly #heldFd: number = -1;

  /**
   * Throws OUTPUT_UNWRITABLE. `holderPid` is the process whose descriptors the user means by /dev/fd/N:
   * under `run` that is the launcher, which is what the shell started.
   */
  constructor(option: string, name: string, console: Console, holderPid: number) {
    const number = descriptorNamed(name);
    this.name = name;
    this.#option = option;
    this.descriptor = number;
    if (number === 1 || number === 2) {
      this.sharedFd = number === 1 ? console.out : console.error;
      return;
    }
    const opened = this.guarded(() =>
      number === null ? probe(name) : openSync(`/proc/${holderPid}/fd/${number}`, O_WRONLY | O_APPEND),
    );
    if (typeof opened === "number") this.#heldFd = opened;
    else this.regular = opened;
  }

  /** Gives a descriptor to append to. That is the caller's to close, unless it is `sharedFd`. */
  open(flags: "w" | "wx"): number {
    return this.guarded(() => this.regular?.open(flags) ?? this.sharedFd ?? this.#heldFd);
  }

  /** Replaces the contents. If that fails, a regular file stays as it was. Throws OUTPUT_UNWRITABLE. */
  replace(pieces: Iterable<string>): void {
    const draft = this.#draft();
    try {
      for (const piece of pieces) this.guarded(() => writeAll(draft.fd, piece));
    } catch (error) {
      draft.abandon();
      throw error;
    }
    this.guarded(() => draft.commit());
  }

  /** Does as `replace` does, with pieces that have to be waited for. */
  async write(pieces: Iterable<string> | AsyncIterable<string>): Promise<void> {
    const draft = this.#draft();
    try {
      for await (const piece of pieces) this.guarded(() => writeAll(draft.fd, piece));
    } catch (error) {
      draft.abandon();
      throw error;
    }
    this.guarded(() => draft.commit());
  }

  #draft(): Draft {
    if (this.sharedFd !== null) return { fd: this.sharedFd, commit() {}, abandon() {} };
    return this.guarded(() => this.regular?.draft() ?? draftInPlace(this.#heldFd));
  }

  guarded<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      const exists = `it exists already. Add ${this.#option.replace("record", "overwrite")}, or give it another name`;
      const reason = errnoName(cause) === "EEXIST" ? exists : reasonOf(cause);
      const message = `${this.#option}: cannot write ${printable(this.name)}: ${reason}`;
      throw new JobgaugeError("OUTPUT_UNWRITABLE", message, { cause });
    }
  }
}

/** Shows that `name` can be written. Gives a descriptor for a pipe or a device. */
function probe(name: string): ReplaceableFile | number {
  let fd: number;
  try {
    fd = openSync(name, O_WRONLY);
  } catch (error) {
    if (errnoName(error) !== "ENOENT" || name === "" || name.endsWith("/")) throw error;
    const file = new ReplaceableFile(name);
    file.draft().abandon();
    return file;
  }
  if (!fstatSync(fd).isFile()) return fd;
  closeSync(fd);
  return new ReplaceableFile(name);
}
