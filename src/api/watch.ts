import type { MarkKind } from "../base/addon/batch-types.js";
import { JobgaugeError } from "../base/errors.js";
import { check, FUNCTION, type Rule, SIGNAL } from "../base/settings/check-options.js";
import { PATH, PROCESS_ID, text } from "../base/settings/kinds.js";
import { settingsFromOptions } from "../base/settings/setting.js";
import { AttachedMeasurement, type AttachOptions } from "../core/measure/attached-measurement.js";
import { SAMPLING_SETTINGS } from "../core/sampling/settings.js";
import type { Selector, Summary } from "../core/sampling/summary.js";
import { requireDescriptors } from "./descriptors.js";
import { RECORD_RULES, type RecordOptions, startRecording } from "./record-option.js";

/** Give one of `pid` (with its descendants), `cgroup` (a folder) and `job` (a scheduler's id), and any of the rest. */
export type WatchOptions = Selector & AttachOptions & RecordOptions;

/** A running watch. A mark reads the target before it returns; once the watch has ended, it does nothing. */
export interface Gauge {
  /** Ends the phase that the last `mark` began, and begins another. */
  mark(name: string): void;
  /** Begins a phase that may nest in others or overlap them. */
  begin(name: string): void;
  /** Ends the latest open phase of that name. */
  end(name: string): void;
  /** Ends the watch now. It may be called again, and gives the same summary. */
  stop(): Promise<Summary>;
  /** Waits for the target to end or the watch to be stopped. Only this keeps the process alive. */
  wait(): Promise<Summary>;
}

const RULES = {
  pid: PROCESS_ID,
  cgroup: PATH,
  job: text("a job id, as a string"),
  onSamples: FUNCTION,
  signal: SIGNAL,
  markSocket: PATH,
  ...RECORD_RULES,
};

const NAME: Rule = {
  expected: "a string of 1 to 512 bytes",
  accepts: (value) => typeof value === "string" && value !== "" && Buffer.byteLength(value) <= 512,
};

function selectorOf({ pid, cgroup, job }: { pid?: number; cgroup?: string; job?: string }): Selector {
  const given = [
    ...(pid === undefined ? [] : [{ pid }]),
    ...(cgroup === undefined ? [] : [{ cgroup }]),
    ...(job === undefined ? [] : [{ job }]),
  ];
  if (given.length === 1 && given[0]) return given[0];
  throw new JobgaugeError("BAD_OPTION", `expected exactly one of pid, cgroup and job, but got ${given.length}`);
}

/** Starts sampling something that is running already. Throws at once if it cannot be found or read. */
export function watch(options: WatchOptions): Gauge {
  const settings = settingsFromOptions(options, SAMPLING_SETTINGS, RULES);
  const selector = selectorOf(options);
  requireDescriptors();
  const recording = startRecording(options);
  let watching: AttachedMeasurement;
  try {
    watching = new AttachedMeasurement(selector, false, { ...options, ...settings, followers: recording.followers });
  } catch (error) {
    recording.discard();
    throw error;
  }
  const recorded = watching.summary.then((summary) => recording.end(summary));
  const marker = (kind: MarkKind) => (name: string) => {
    check("name", name, NAME);
    watching.mark(kind, name);
  };
  return {
    mark: marker("mark"),
    begin: marker("begin"),
    end: marker("end"),
    stop: () => watching.stop().then(() => recorded),
    wait: () => watching.wait().then(() => recorded),
  };
}
