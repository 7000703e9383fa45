import { resolve } from "node:path";
import { JobgaugeError } from "../base/errors.js";
import { check, FUNCTION, SIGNAL } from "../base/settings/check-options.js";
import { settingsFromOptions } from "../base/settings/setting.js";
import { type Spawned, type SpawnOptions, spawnLauncher } from "../core/measure/launcher/spawn.js";
import { RUN_SETTINGS } from "../core/measure/settings.js";
import { type RunOptions, supervise } from "../core/measure/supervise.js";
import type { Summary } from "../core/sampling/summary.js";
import { type Turn, takeTurn } from "./descriptors.js";
import { RECORD_RULES, type RecordOptions, startRecording } from "./record-option.js";
import { COMMAND, SPAWN_RULES } from "./spawn-rules.js";

export interface MeasureOptions extends RunOptions, SpawnOptions, RecordOptions {
  /**
   * Aborting sends SIGTERM to every process that the command has started, and SIGKILL five seconds later to any that
   * are left. `measure` then rejects with an `AbortError`.
   */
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

const RULES = { onSamples: FUNCTION, signal: SIGNAL, ...SPAWN_RULES, ...RECORD_RULES };

async function launch(command: string[], options: MeasureOptions, turn: Turn): Promise<Summary> {
  const { signal } = options;
  const recording = startRecording(options);
  let spawned: Spawned | undefined;
  const abort = (): void => spawned?.abort();
  try {
    spawned = await spawnLauncher(command, options);
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
    const { followers } = recording;
    const summary = await supervise(spawned.launcher, command, {
      ...options,
      inputs: options.inputs?.map((path) => resolve(options.cwd ?? "", path)),
      followers,
      onStart: () => turn.started(),
    });
    const recorded = await recording.end(summary);
    // Processes that outlive the command can hold its output open. Until that ends, an abort still reaches them.
    await spawned.outputEnded();
    return recorded;
  } catch (error) {
    recording.discard();
    throw error;
  } finally {
    await spawned?.close();
    signal?.removeEventListener("abort", abort);
  }
}

/**
 * Runs a command, with no shell, and resolves with its summary however it exits.
 * It is measured in the scope that `jobgauge run` would choose. Calls that run at the same time do not see each other.
 */
export async function measure(command: readonly string[], options: MeasureOptions = {}): Promise<Summary> {
  check("command", command, COMMAND);
  const settings = settingsFromOptions(options, RUN_SETTINGS, RULES);
  const { signal } = options;
  if (signal?.aborted) throw new AbortError(signal.reason, null);

  const [words, chosen] = [[...command], { ...options, ...settings }];
  const turn = await takeTurn(signal);
  if (!turn) throw new AbortError(signal?.reason, null);
  try {
    const summary = await launch(words, chosen, turn);
    if (signal?.aborted) throw new AbortError(signal.reason, summary);
    return summary;
  } finally {
    turn.release();
  }
}
