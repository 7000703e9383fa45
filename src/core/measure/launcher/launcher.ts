// Our end of the socket to the native launcher (native/tools/launcher/).
// A message is a verb, a space and an argument, ended by a NUL.
//
//   from the launcher                    to the launcher
//   held WITNESS_PID COMMAND_PID         join FILE                move the held command into a cgroup
//   joined ERRNO                         set NAME=VALUE           in its environment
//   failed ERRNO   it could not be run   become UID GID GROUP...  its user
//   ended STATUS BLOCKS_IN BLOCKS_OUT    enter DIR                its folder
//         LARGEST_RESIDENT_KIB           socket PATH              where marks go
//                                        remove DIR               to remove if we die first
//                                        start COUNT              exec the last COUNT arguments
//                                        signal NUMBER            send this to the command
//                                        abort 0                  end all of the command's processes
//                                        KEEPSAKE TEXT            for the report to give if we die first
//                                        stuck 0                  do not wait for us to exit
//
// The launcher exits, as its command did, once the socket is closed.

import { constants } from "node:os";
import { fromErrno, JobgaugeError } from "../../../base/errors.js";
import { KiB } from "../../../base/units.js";
import { decodeWaitStatus } from "../../linux/proc/wait-status.js";
import type { Link } from "./link.js";

export type CommandOutcome =
  | {
      kind: "ended";
      code: number | null;
      signal: string | null;
      readBytes: number;
      writeBytes: number;
      largestResidentBytes: number;
    }
  | { kind: "failed"; error: Error }
  /** The launcher was killed. Its command may still be running. */
  | { kind: "lost" };

/** The texts of the last report, where its summary goes, and the file that counts OOM kills. */
type Keepsake = `${"" | "oom-"}${"table" | "summary"}` | `summary-${"file" | "descriptor" | "device"}` | "oom-events";

const BLOCK_BYTES = 512;

export class Launcher {
  readonly pid: number;
  /** Whether the launcher started this process, only to sample. Otherwise this process started the launcher. */
  readonly ownsUs: boolean;
  readonly #link: Link;
  #unread = "";
  /** Set by the message that ends the conversation. It comes early if the command is killed while it is held. */
  #outcome: CommandOutcome | undefined;

  constructor(link: Link, { pid, ownsUs }: Pick<Launcher, "pid" | "ownsUs">) {
    this.pid = pid;
    this.ownsUs = ownsUs;
    this.#link = link;
  }

  /** The numbers in the next message, or null once there is an outcome. One call at a time. */
  async #receive(): Promise<number[] | null> {
    while (!this.#outcome && !this.#unread.includes("\0")) {
      const chunk = await this.#link.read();
      if (chunk) this.#unread += chunk.toString("latin1");
      else this.#outcome = { kind: "lost" };
    }
    if (this.#outcome) return null;
    const end = this.#unread.indexOf("\0");
    const [verb, ...words] = this.#unread.slice(0, end).split(" ");
    this.#unread = this.#unread.slice(end + 1);

    const numbers = words.map(Number);
    const [first = 0, blocksIn = 0, blocksOut = 0, residentKiB = 0] = numbers;
    if (verb === "failed") this.#outcome = { kind: "failed", error: fromErrno(first) };
    if (verb === "ended") {
      const io = { readBytes: blocksIn * BLOCK_BYTES, writeBytes: blocksOut * BLOCK_BYTES };
      this.#outcome = { kind: "ended", ...decodeWaitStatus(first), ...io, largestResidentBytes: residentKiB * KiB };
    }
    return this.#outcome ? null : numbers;
  }

  #send(verb: string, argument: string | number): void {
    this.#link.write(`${verb} ${argument}\0`);
  }

  /** Waits until the command has been forked and stands before its exec. Call this first. */
  async held(): Promise<{ witnessPid: number; commandPid: number }> {
    const [witnessPid, commandPid] = (await this.#receive()) ?? [];
    if (witnessPid !== undefined && commandPid !== undefined) return { witnessPid, commandPid };
    throw new JobgaugeError("LAUNCHER_FAILED", "the launcher ended before it could start the command");
  }

  /** Has the held command move itself into a cgroup. */
  async join(membersFile: string): Promise<void> {
    this.#send("join", membersFile);
    // A command that has died on the way needs no place.
    const [errno = 0] = (await this.#receive()) ?? [];
    if (errno !== 0) throw fromErrno(errno);
  }

  async outcome(): Promise<CommandOutcome> {
    while (!this.#outcome) await this.#receive();
    return this.#outcome;
  }

  announceMarkSocket(path: string): void {
    this.#send("socket", path);
  }

  setVariable(name: string, value: string): void {
    this.#send("set", `${name}=${value}`);
  }

  /** If this fails, or `enter` does, the outcome is that the command failed. */
  become(uid: number, gid: number, groups: readonly number[]): void {
    this.#send("become", [uid, gid, ...groups].join(" "));
  }

  enter(dir: string): void {
    this.#send("enter", dir);
  }

  removeIfAbandoned(dir: string): void {
    this.#send("remove", dir);
  }

  /** The command is the last `wordCount` of the launcher's own arguments, which it has byte for byte. */
  start(wordCount: number): void {
    this.#send("start", wordCount);
  }

  kill(signal: NodeJS.Signals): void {
    this.#send("signal", constants.signals[signal]);
  }

  /** Sends SIGTERM to every process that the command has started, and SIGKILL five seconds later. */
  abort(): void {
    this.#send("abort", 0);
  }

  keep(keepsake: Keepsake, text: string): void {
    this.#send(keepsake, text);
  }

  /** A process cannot finish exiting while one of its threads waits for a stalled disk. */
  stopWaitingForUs(): void {
    this.#send("stuck", 0);
  }

  /** If the command has not been started, it never will be. */
  close(): void {
    this.#link.close();
  }
}
