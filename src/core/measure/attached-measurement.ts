import { resolve } from "node:path";
import type { MarkKind } from "../../base/addon/batch-types.js";
import type { Optional, SettingsOf } from "../../base/settings/setting.js";
import { LONGEST_TIMER_MS } from "../../base/units.js";
import { readCgroupHost } from "../linux/cgroup/host.js";
import { type FollowedOptions, Measurement, type SamplingOptions } from "../sampling/measurement.js";
import type { SAMPLING_SETTINGS } from "../sampling/settings.js";
import type { Selector, Summary } from "../sampling/summary.js";
import { findTarget } from "./find-target.js";
import { withHardware } from "./target-parts.js";

export interface AttachOptions extends SamplingOptions, Optional<SettingsOf<typeof SAMPLING_SETTINGS>> {
  /** Also take marks from a Unix socket at this path, for `jobgauge-mark` with `JOBGAUGE_SOCKET` set to it. */
  markSocket?: string | undefined;
  /** Aborting this signal stops the watch, as `stop` does. */
  signal?: AbortSignal | undefined;
}

/** A measurement of something that is running already. It ends with its target, or when it is stopped. */
export class AttachedMeasurement {
  readonly measurement: Measurement;
  readonly summary: Promise<Summary>;

  /** Starts sampling at once. `isDedicated` says that this process does nothing but measure the target. */
  constructor(selector: Selector, isDedicated: boolean, options: AttachOptions & FollowedOptions) {
    const target = withHardware(findTarget(readCgroupHost(), selector, isDedicated), options);
    const measurement = new Measurement(target, { command: null, watched: selector }, options);
    const finish = (): void => measurement.watch.finish();
    try {
      if (options.markSocket !== undefined) measurement.watch.listen(resolve(options.markSocket));
    } catch (error) {
      finish();
      throw error;
    }
    const { signal } = options;
    if (signal?.aborted) finish();
    else signal?.addEventListener("abort", finish, { once: true });

    this.measurement = measurement;
    this.summary = measurement.ended.then(() => {
      signal?.removeEventListener("abort", finish);
      return measurement.conclude({ isPartOfJob: target.job !== null });
    });
  }

  mark(kind: MarkKind, name: string): void {
    this.measurement.watch.mark(kind, name);
  }

  stop(): Promise<Summary> {
    this.measurement.watch.finish();
    return this.summary;
  }

  /** Keeps the process alive until the end. */
  async wait(): Promise<Summary> {
    const keepAlive = setInterval(() => {}, LONGEST_TIMER_MS);
    try {
      return await this.summary;
    } finally {
      clearInterval(keepAlive);
    }
  }
}
