import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { Duplex, type Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../../base/deferred.js";
import { JobgaugeError, reasonOf } from "../../../base/errors.js";
import { launcherPath } from "../../../base/package-files.js";
import { Launcher } from "./launcher.js";
import { linkOverStream } from "./link.js";

export interface SpawnOptions {
  cwd?: string | undefined;
  /** The whole environment. The default is `process.env`. */
  env?: NodeJS.ProcessEnv | undefined;
  /** A number is an open descriptor. The default is "inherit". */
  stdin?: "inherit" | "ignore" | number | Readable | undefined;
  /** A stream is written to and left open. */
  stdout?: "inherit" | "ignore" | number | Writable | undefined;
  stderr?: "inherit" | "ignore" | number | Writable | undefined;
}

/** After an abort, the output that is left has this long to be taken. */
const LAST_OUTPUT_MS = 200;

export interface Spawned {
  launcher: Launcher;
  /** Ends all of the command's processes. From then on, nothing waits for a stream that is not being read. */
  abort(): void;
  /** Settles when the command's output has been passed on, or on an abort. The command must have been started. */
  outputEnded(): Promise<unknown>;
  /** Closes the launcher, and settles when it has exited and the command's output has been passed on. */
  close(): Promise<void>;
}

/** Without this check, a missing folder would be reported as a missing program. */
export function requireFolder(cwd: string | undefined): void {
  if (cwd === undefined || statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new JobgaugeError("BAD_OPTION", `cwd: expected a folder, but there is none at ${cwd}`);
}

/** Starts the native launcher for the library. It holds `command` until it is told to start it. */
export async function spawnLauncher(command: string[], options: SpawnOptions): Promise<Spawned> {
  const { cwd, env, stdin = "inherit", stdout = "inherit", stderr = "inherit" } = options;
  requireFolder(cwd);
  const streams = [stdin, stdout, stderr].map((stream) => (typeof stream === "object" ? "pipe" : stream));
  try {
    const child = spawn(launcherPath, ["--for-library", ...command], { cwd, env, stdio: [...streams, "pipe"] });
    const closed = new Promise((resolve) => child.once("close", resolve));
    const exited = new Promise((resolve) => child.once("exit", resolve));
    await once(child, "spawn");
    const socket = child.stdio[3];
    if (child.pid === undefined || !(socket instanceof Duplex)) throw new Error("it has no socket");

    // A command need not read all its input.
    if (child.stdin && typeof stdin === "object") stdin.pipe(child.stdin).on("error", () => {});
    if (child.stdout && typeof stdout === "object") forward(child.stdout, stdout);
    if (child.stderr && typeof stderr === "object") forward(child.stderr, stderr);

    const launcher = new Launcher(linkOverStream(socket), { pid: child.pid, ownsUs: false });
    const aborted = deferred();
    const abort = (): void => {
      launcher.abort();
      aborted.resolve();
    };
    const outputs = [child.stdout, child.stderr].filter((output) => output !== null);
    const drained = Promise.all(outputs.map((output) => new Promise((resolve) => output.once("close", resolve))));
    const close = async (): Promise<void> => {
      launcher.close();
      await Promise.race([closed, Promise.all([exited, aborted.promise]).then(() => sleep(LAST_OUTPUT_MS))]);
      for (const output of outputs) output.destroy();
    };
    return { launcher, abort, outputEnded: () => Promise.race([drained, aborted.promise]), close };
  } catch (cause) {
    throw new JobgaugeError("LAUNCHER_FAILED", `cannot start ${launcherPath}: ${reasonOf(cause)}`, { cause });
  }
}

/** If the destination goes away, the command gets a broken pipe, where it would otherwise block for ever. */
function forward(output: Readable, destination: Writable): void {
  const hangUp = (): void => void output.destroy();
  destination.once("close", hangUp);
  output.once("close", () => destination.off("close", hangUp));
  output.pipe(destination, { end: false });
}
