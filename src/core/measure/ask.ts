// Runs a scheduler's programs while the command is still held.
import type { Ask } from "../schedulers/scheduler.js";

/** The launcher takes a sidecar that has been idle for five seconds to be hung, so no wait is as long as that. */
export const PATIENCE_MS = 4000;

/** Loading this module would add a fifth to the start-up of a run that has no use for it. */
export const subprocesses = (): typeof import("node:child_process") => process.getBuiltinModule("node:child_process");

export const ask: Ask = (program, words, path) =>
  subprocesses().execFileSync(program, words, {
    encoding: "utf8",
    stdio: "pipe",
    timeout: PATIENCE_MS,
    killSignal: "SIGKILL",
    ...(path && { env: { ...process.env, PATH: path } }),
  });
