// Our end of the socket to the native launcher (native/tools/launcher/).
// A message is a verb, a space and an argument, ended by a NUL.
//
//   from the launcher                          to the launcher
//   held COMMAND_PID WITNESS_PID               join FILE      move the held command into a cgroup
//   joined ERRNO                               socket PATH    where marks go
//   failed ERRNO         the exec failed       remove DIR     to remove if we die first
//   ended STATUS BLOCKS_IN BLOCKS_OUT          start COUNT    exec the last COUNT arguments
//                                              signal NUMBER  send this to the command
//
// The launcher exits, as its command did, once the socket is closed.
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import { type Deferred, deferred } from "../support/deferred.js";
import { fromErrno } from "../support/errors.js";

export type Outcome =
  | { kind: "ended"; code: number | null; signal: string | null; readBytes: number; writeBytes: number }
  | { kind: "failed"; error: Error }
  /** The launcher was killed. Its command may still be running. */
  | { kind: "lost" };

const BLOCK_BYTES = 512;

function decodeWaitStatus(status: number): { code: number | null; signal: string | null } {
  const signal = status & 0x7f;
  if (signal === 0) return { code: (status >> 8) & 0xff, signal: null };
  const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0];
  return { code: null, signal: name ?? `SIG${signal}` };
}

export class Launcher {
  readonly pid: number;
  /** Whether the launcher started this process, only to sample. Otherwise this process started the launcher. */
  readonly ownsUs: boolean;
  readonly #socket: Duplex;
  readonly #held = deferred<{ commandPid: number; witnessPid: number } | null>();
  readonly #outcome = deferred<Outcome>();
  #joined: Deferred<number> | undefined;
  #unread = "";

  constructor(socket: Duplex, { pid, ownsUs }: Pick<Launcher, "pid" | "ownsUs">) {
    this.pid = pid;
    this.ownsUs = ownsUs;
    this.#socket = socket;
    socket.on("data", (chunk: Buffer) => {
      const messages = (this.#unread + chunk.toString("latin1")).split("\0");
      this.#unread = messages.pop() ?? "";
      for (const message of messages) this.#receive(message);
    });
    // An error is followed by "close".
    socket.on("error", () => {});
    socket.on("close", () => {
      this.#held.resolve(null);
      this.#outcome.resolve({ kind: "lost" });
    });
  }

  /** Settles once the command has been forked and is waiting before its exec; with null if the launcher died. */
  get held(): Promise<{ commandPid: number; witnessPid: number } | null> {
    return this.#held.promise;
  }

  get outcome(): Promise<Outcome> {
    return this.#outcome.promise;
  }

  #receive(message: string): void {
    const [verb, ...words] = message.split(" ");
    const [first = 0, second = 0, third = 0] = words.map(Number);
    if (verb === "held") this.#held.resolve({ commandPid: first, witnessPid: second });
    if (verb === "joined") this.#joined?.resolve(first);
    if (verb === "failed") this.#outcome.resolve({ kind: "failed", error: fromErrno(first) });
    if (verb === "ended") {
      const io = { readBytes: second * BLOCK_BYTES, writeBytes: third * BLOCK_BYTES };
      this.#outcome.resolve({ kind: "ended", ...decodeWaitStatus(first), ...io });
    }
  }

  #send(verb: string, argument: string | number): void {
    if (this.#socket.writable) this.#socket.write(`${verb} ${argument}\0`);
  }

  /** Has the held command move itself into a cgroup. One call at a time. */
  async join(membersFile: string): Promise<void> {
    this.#joined = deferred();
    this.#send("join", membersFile);
    // A command that has died on the way needs no place.
    const errno = await Promise.race([this.#joined.promise, this.outcome.then(() => 0)]);
    if (errno !== 0) throw fromErrno(errno);
  }

  announceMarkSocket(path: string): void {
    this.#send("socket", path);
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

  /** If the command has not been started, it never will be. */
  close(): void {
    this.#socket.destroy();
  }
}
