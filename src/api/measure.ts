import { JobgaugeError } from "../base/errors.js";
import { check, FUNCTION, SIGNAL } from "../base/settings/check-options.js";
import { settingsFromOptions } from "../base/settings/setting.js";
import type { Launcher } from "../core/measure/launcher/launcher.js";
import { type SpawnOptions, spawnLauncher } from "../core/measure/launcher/spawn.js";
import { RUN_SETTINGS } from "../core/measure/settings.js";
import { type RunOptions, supervise } from "../core/measure/supervise.js";
import type { Summary } from "../core/sampling/summary.js";
import { COMMAND, SPAWN_RULES } from "./spawn-rules.js";

export interface MeasureOptions extends RunOptions, SpawnOptions {
  /** Aborting sends the command SIGTERM, and SIGKILL five seconds later. `measure` then rejects with an `AbortError`. */
  signal?: AbortSignal | undefined;
}

/** A measurement was aborted. Its `cause` is the signal's reason. */
export class AbortError extends JobgaugeError {
  override name = "AbortError";
  /** The figures up to the command's end, or null if it was never launched. */
  readonly summary: Summary | null;

  constructor(cause: unknown, summary: Summary | null) {
    super("ABORT_ERR", "the measurement was aborted", { cause });
    this.summary = summary;
  }
}

const KILL_AFTER_MS = 5000;

const RULES = { onSamples: FUNCTION, signal: SIGNAL, ...SPAWN_RULES };

/** Has the command killed once `signal` is aborted. Returns a function that stops listening for that. */
function killOnAbort(launcher: Launcher, signal: AbortSignal | undefined): () => void {
  let timer: NodeJS.Timeout | undefined;
  const kill = (): void => {
    launcher.kill("SIGTERM");
    timer = setTimeout(() => launcher.kill("SIGKILL"), KILL_AFTER_MS);
  };
  if (signal?.aborted) kill();
  else signal?.addEventListener("abort", kill, { once: true });
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", kill);
  };
}

/**
 * Runs a command, with no shell, and resolves with its summary however it exits.
 * It gets a cgroup of its own where that is allowed, and is followed as a process tree otherwise.
 */
export async function measure(command: readonly string[], options: MeasureOptions = {}): Promise<Summary> {
  check("command", command, COMMAND);
  const settings = settingsFromOptions(options, RUN_SETTINGS, RULES);
  const { signal } = options;
  if (signal?.aborted) throw new AbortError(signal.reason, null);

  const words = [...command];
  const spawned = await spawnLauncher(words, options);
  const stopListening = killOnAbort(spawned.launcher, signal);
  try {
    const summary = await supervise(spawned.launcher, words, { ...settings, onSamples: options.onSamples });
    if (signal?.aborted) throw new AbortError(signal.reason, summary);
    return summary;
  } finally {
    stopListening();
    await spawned.close();
  }
}
