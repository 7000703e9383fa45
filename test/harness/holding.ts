import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished } from "vitest";
import type { Summary } from "../../src/api/index.js";
import { readCgroupHost } from "../../src/core/linux/cgroup/host.js";
import { findTarget } from "../../src/core/measure/find-target.js";
import { Measurement } from "../../src/core/sampling/measurement.js";
import type { Selector } from "../../src/core/sampling/summary.js";
import type { Running } from "./process.js";

/** The workload's steps for standing still until `Observer.release` lets it go on. */
export const HOLD = ["say:held", "wait"];

/** Watches a target at 1 kHz, and can tell when the ticks have seen something. */
export class Observer {
  readonly #measurement: Measurement;

  constructor(selector: Selector) {
    this.#measurement = new Measurement(
      findTarget(readCgroupHost(), selector, false),
      { command: null, watched: selector },
      {},
    );
    onTestFinished(() => this.#measurement.watch.finish());
  }

  mark(name: string): void {
    this.#measurement.watch.mark("mark", name);
  }

  /** Few enough that the refresh every 50 ms cannot stand in for them. */
  async ticks(): Promise<void> {
    const { watch } = this.#measurement;
    for (const enough = watch.status().ticks + 4; watch.status().ticks < enough; ) await nextTurn();
  }

  /** Waits for the workload to reach its next `HOLD`, and for that to be sampled. */
  async sampled(workload: Running): Promise<void> {
    await workload.until("held\n");
    await this.ticks();
  }

  async release(workload: Running): Promise<void> {
    await this.sampled(workload);
    workload.type("\n");
  }

  summary(): Summary {
    return this.#measurement.conclude();
  }
}
