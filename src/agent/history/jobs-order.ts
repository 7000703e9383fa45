// The orders that `jobs --sort` knows. Each puts first what an administrator would look at first.
import type { JobRun } from "./job-runs.js";
import { type Waste, wasteOf } from "./waste.js";

/** These orders are for jobs, users and accounts alike. */
export const WASTE_ORDERS = new Map<string, keyof Waste>([
  ["memory-waste", "unneededByteSeconds"],
  ["cpu-waste", "idleCpuSeconds"],
  ["time-waste", "unusedSeconds"],
  ["gpu-waste", "idleGpuSeconds"],
]);

/** The lowest key comes first, and null last. */
type Key = (run: JobRun) => number | string | null;

const most = (value: number | null | undefined): number | null =>
  value === null || value === undefined ? null : -value;

export const JOB_ORDERS = new Map<string, Key>([
  ["started", ({ startMs }) => startMs],
  ["user", ({ overall }) => overall.user],
  ["name", ({ overall }) => overall.name],
  ["nodes", ({ overall }) => most(overall.hostCount)],
  ["wall", ({ overall }) => most(overall.wallSeconds)],
  ["cpu", ({ overall }) => most(overall.cpuSeconds)],
  ["cpu-eff", ({ overall }) => overall.cpuEfficiency],
  ["requested", ({ overall }) => most(overall.requestedBytes)],
  ["needed", ({ overall }) => most(overall.peakNeededBytes)],
  ["mem-eff", ({ overall }) => overall.memoryEfficiency],
  ...Array.from(WASTE_ORDERS, ([name, figure]): [string, Key] => [name, (run) => most(wasteOf(run)?.[figure])]),
  // A job that holds a GPU idle is of most interest while it is still running.
  ["gpu-waste", ({ overall }) => most(overall.idleGpuSeconds)],
]);

/** Keeps the first `limit` runs of an order, without holding all the others. Of "started" it keeps the last. */
export class Shortlist {
  readonly #order: string;
  readonly #limit: number;
  #keyed: { key: ReturnType<Key>; run: JobRun }[] = [];

  constructor(order: string, limit: number) {
    this.#order = order;
    this.#limit = limit;
  }

  add(run: JobRun): void {
    this.#keyed.push({ key: JOB_ORDERS.get(this.#order)?.(run) ?? null, run });
    if (this.#keyed.length > 2 * this.#limit + 1000) this.#cut();
  }

  runs(): JobRun[] {
    this.#cut();
    return this.#keyed.map(({ run }) => run);
  }

  #cut(): void {
    this.#keyed.sort((a, b) => {
      if (a.key === b.key) return a.run.startMs - b.run.startMs;
      return b.key === null || (a.key !== null && a.key < b.key) ? -1 : 1;
    });
    this.#keyed = this.#order === "started" ? this.#keyed.slice(-this.#limit) : this.#keyed.slice(0, this.#limit);
  }
}
