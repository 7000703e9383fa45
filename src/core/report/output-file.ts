import { closeSync, constants, fstatSync, ftruncateSync, openSync, realpathSync, statSync, unlinkSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { type Console, writeAll } from "../../base/command-line/console.js";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { fromEnvironment } from "../schedulers/jobs.js";

const { O_WRONLY, O_CREAT, O_APPEND } = constants;

/** Fills in %h, %j, %s and %t, so that the tasks of one srun can share a command line and not a file. */
export function expandName(pattern: string, env: NodeJS.ProcessEnv): string {
  const values: Record<string, string> = {
    h: hostname().replace(/\..*/, ""),
    j: fromEnvironment(env, "id") ?? "none",
    s: fromEnvironment(env, "step") ?? "none",
    t: fromEnvironment(env, "task") ?? "0",
    "%": "%",
  };
  return pattern.replace(/%([hjst%])/g, (_, letter: string) => (values[letter] ?? "").replaceAll("/", "_"));
}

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
  /** The descriptor that it shares with the console, if any. */
  readonly sharedFd: number | null = null;
  readonly name: string;
  readonly #option: string;
  /** A pipe or a device cannot be opened twice, and so is held from the start. */
  readonly #heldFd: number | null = null;

  /**
   * Throws OUTPUT_UNWRITABLE. `holderPid` is the process whose descriptors the user means by /dev/fd/N:
   * under `run` that is the launcher, which is what the shell started.
   */
  constructor(option: string, name: string, console: Console, holderPid: number) {
    this.name = name;
    this.#option = option;
    const number = descriptorNamed(name);
    if (number === 1 || number === 2) {
      this.sharedFd = number === 1 ? console.out : console.error;
    } else {
      this.#heldFd = this.guarded(() =>
        number === null ? probe(name) : openSync(`/proc/${holderPid}/fd/${number}`, O_WRONLY | O_APPEND),
      );
    }
  }

  /** Whether it is a file with a name, as opposed to a pipe, a device or a descriptor. */
  get isRegular(): boolean {
    return this.sharedFd === null && this.#heldFd === null;
  }

  /** Empties it, and returns a descriptor. That is the caller's to close, unless it is `sharedFd`. */
  open(): number {
    return (
      this.sharedFd ??
      this.#heldFd ??
      this.guarded(() => {
        const fd = openSync(this.name, O_WRONLY | O_CREAT);
        ftruncateSync(fd);
        return fd;
      })
    );
  }

  /** Replaces the contents. Throws OUTPUT_UNWRITABLE, or what `pieces` throws. */
  async write(pieces: Iterable<string> | AsyncIterable<string>): Promise<void> {
    const fd = this.open();
    try {
      for await (const piece of pieces) this.guarded(() => writeAll(fd, piece));
    } finally {
      if (fd !== this.sharedFd) this.guarded(() => closeSync(fd));
    }
  }

  guarded<T>(action: () => T): T {
    try {
      return action();
    } catch (cause) {
      const message = `${this.#option}: cannot write ${printable(this.name)}: ${reasonOf(cause)}`;
      throw new JobgaugeError("OUTPUT_UNWRITABLE", message, { cause });
    }
  }
}

/** Returns a descriptor for a pipe or a device, and null for a regular file. */
function probe(path: string): number | null {
  try {
    closeSync(openSync(path, "wx"));
    unlinkSync(path);
    return null;
  } catch (error) {
    if (errnoName(error) !== "EEXIST") throw error;
  }
  const fd = openSync(path, O_WRONLY | O_CREAT);
  if (!fstatSync(fd).isFile()) return fd;
  closeSync(fd);
  return null;
}
