import { JobgaugeError, messageOf } from "../../base/errors.js";
import type { Optional, SettingsOf } from "../../base/settings/setting.js";
import { readCgroupHost } from "../linux/cgroup/host.js";
import { type FollowedOptions, Measurement, type SamplingOptions } from "../sampling/measurement.js";
import type { Scope, Summary } from "../sampling/summary.js";
import { schedulerNamed } from "../schedulers/jobs.js";
import type { ScriptFacts } from "../schedulers/scheduler.js";
import { ask } from "./ask.js";
import { sizeOfInputs } from "./input-size.js";
import { couldNotRun } from "./launcher/failure.js";
import type { CommandOutcome, Launcher } from "./launcher/launcher.js";
import { listenPrivately } from "./mark-socket.js";
import { withNodes } from "./nodes/merge.js";
import { OtherNodes } from "./nodes/other-nodes.js";
import { newTag, type Placement, type PlacementRequest, place } from "./placement.js";
import { type Surroundings, scopesToTry, survey } from "./scopes.js";
import type { RUN_SETTINGS } from "./settings.js";
import { withHardware } from "./target-parts.js";

export interface RunOptions extends SamplingOptions, Optional<SettingsOf<typeof RUN_SETTINGS>> {}

interface Supervision extends RunOptions, FollowedOptions {
  /** Is told why the command cannot be measured in the way that was wanted. Unless it throws, the next way is tried. */
  onSetback?: (error: unknown) => void;
  /** Whether to ask the job's scheduler for what the environment lacks. */
  askScheduler?: boolean;
  /** Whether to measure on the job's other nodes too. */
  otherNodes?: boolean;
  /** Is called once the command has been let go. */
  onStart?(measurement: Measurement): void;
}

function scopesFor({ scope, memoryLimitBytes }: RunOptions, surroundings: Surroundings): Scope[] {
  if (memoryLimitBytes !== undefined) {
    if (scope === undefined || scope === "command") return ["command"];
    throw new JobgaugeError(
      "BAD_OPTION",
      `a memory limit needs the command scope, but the ${scope} scope was asked for`,
    );
  }
  return scope === undefined ? scopesToTry(surroundings) : [scope];
}

function inputBytesOf({ inputs = [], inputBytes = null, onSetback }: Supervision): number | null {
  try {
    return inputs.length > 0 ? sizeOfInputs(inputs) : inputBytes;
  } catch (error) {
    if (!onSetback) throw error;
    onSetback(error);
    return null;
  }
}

async function begin(
  scopes: Scope[],
  request: PlacementRequest,
  command: string[],
  options: Supervision,
): Promise<{ placement: Placement; measurement: Measurement }> {
  const placement = await place(scopes, request);
  try {
    const measurement = new Measurement(withHardware(placement.target, options), { command, watched: null }, options);
    return { placement, measurement };
  } catch (error) {
    await placement.close();
    throw error;
  }
}

/**
 * Places the command that `launcher` holds, lets it run, and measures it to its end. Anything thrown
 * means that the command did not run: from then on, a failure becomes a note in the summary.
 */
export async function supervise(launcher: Launcher, command: string[], given: Supervision): Promise<Summary> {
  const options = { ...given, inputBytes: inputBytesOf(given) };
  const surroundings = survey(readCgroupHost(), process.env, options.askScheduler ? ask : undefined, command);
  const scopes = scopesFor(options, surroundings);
  const { witnessPid } = await launcher.held();
  const { memoryLimitBytes, scope: wanted } = options;
  const tag = newTag(surroundings);
  if (surroundings.job) launcher.setVariable(tag, "1");
  const isForJob = options.otherNodes && memoryLimitBytes === undefined && (wanted ?? "job") === "job";
  const others = isForJob ? await OtherNodes.start(surroundings, wanted ? null : tag, options) : null;
  const request = { surroundings, launcher, witnessPid, memoryLimitBytes, wanted, tag, helperPids: others?.pids ?? [] };

  const attempt = begin(scopes, request, command, options);
  const fallBack = (others: Scope[]) => (error: unknown) => {
    if (!options.onSetback) throw error;
    options.onSetback(error);
    return begin(others, { ...request, memoryLimitBytes: undefined, wanted: undefined }, command, options);
  };
  const { placement, measurement } = await attempt.catch(fallBack(scopesToTry(surroundings))).catch(fallBack(["tree"]));
  const removeSocket = openMarkSocket(measurement, launcher);
  launcher.start(command.length);
  options.onStart?.(measurement);
  const outcome = await launcher.outcome();
  measurement.watch.finish();

  for (const tidy of [async () => removeSocket(), () => placement.close()]) {
    try {
      await tidy();
    } catch (error) {
      measurement.note(`Could not tidy up: ${messageOf(error)}.`);
    }
  }
  // The samplers of other nodes cannot tell what has a use for a signal.
  const asks = options.askScheduler && outcome.kind === "ended" && (others || measurement.mayHaveUnseenSignal);
  const ofScripts = asks ? addSubmitLine(surroundings, measurement) : surroundings.ofScripts;
  const summary = conclude(measurement, outcome, command);
  if (!others) return summary;
  const { stepMemoryBytes = 0, stepCpus = 0 } = measurement.signs;
  const demands = { ofScripts, ofSteps: { stepMemoryBytes, stepCpus } };
  return withNodes(summary, await others.finish(summary.exit, demands));
}

/** Gives all that the job's scripts and its submission demand. */
function addSubmitLine({ job, env, ofScripts }: Surroundings, measurement: Measurement): ScriptFacts {
  if (!job || job.isSubmitLineRead) return ofScripts;
  const facts = { ...ofScripts, ...schedulerNamed(job.scheduler)?.lookUpSubmitLine?.(env, ask, job) };
  measurement.amend({ job: { ...job, ...facts } });
  return facts;
}

function openMarkSocket(measurement: Measurement, launcher: Launcher): () => void {
  try {
    const socket = listenPrivately(measurement.watch, launcher.pid);
    launcher.announceMarkSocket(socket.path);
    launcher.removeIfAbandoned(socket.dir);
    return () => socket.remove();
  } catch (error) {
    measurement.note(`Marks could not be taken: ${messageOf(error)}.`);
    return () => {};
  }
}

function conclude(measurement: Measurement, outcome: CommandOutcome, command: string[]): Summary {
  if (outcome.kind === "failed") throw couldNotRun(command, outcome.error);
  if (outcome.kind === "lost") {
    measurement.note("jobgauge was killed. These figures end there, and the command may have run on.");
    return measurement.conclude({ complete: false });
  }
  const { code, signal, largestResidentBytes } = outcome;
  return measurement.conclude({ exit: { code, signal }, signs: { largestResidentBytes } });
}
