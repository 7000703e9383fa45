// What jobs asked for and did not use, and whose they were.
import { activeSecondsOf, type JobRun } from "./job-runs.js";

/** Time in which a job was paused counts for nothing here. */
export interface Waste {
  jobs: number;
  /** The request multiplied by the time, over all nodes. For the unneeded part, the peak is taken to be needed throughout. */
  requestedByteSeconds: number;
  unneededByteSeconds: number;
  allocatedCpuSeconds: number;
  idleCpuSeconds: number;
  /** The time limits of the jobs that completed, and what was left of them. */
  requestedSeconds: number;
  unusedSeconds: number;
  gpuSeconds: number;
  idleGpuSeconds: number;
}

/** Gives null for a job that is running, was killed for memory, or was not seen well enough to judge. */
export function wasteOf({ overall, records }: JobRun): Waste | null {
  const { running, partial, peakInDoubt, oomKills, state, peakNeededBytes, cpuSeconds } = overall;
  if (running || partial || peakInDoubt || oomKills || state === "out-of-memory") return null;
  const allocatedCpuSeconds = cpuSeconds === null ? 0 : (overall.allocatedCpuSeconds ?? 0);
  const requestedSeconds = state === "completed" ? (overall.timeLimitSeconds ?? 0) : 0;
  const waste = {
    jobs: 1,
    requestedByteSeconds: 0,
    unneededByteSeconds: 0,
    allocatedCpuSeconds,
    idleCpuSeconds: Math.max(allocatedCpuSeconds - (cpuSeconds ?? 0), 0),
    requestedSeconds,
    unusedSeconds: Math.max(requestedSeconds - activeSecondsOf(overall), 0),
    gpuSeconds: overall.gpuSeconds ?? 0,
    idleGpuSeconds: overall.idleGpuSeconds ?? 0,
  };
  for (const { row } of records) {
    const requested = row.requestedBytes ?? 0;
    waste.requestedByteSeconds += requested * activeSecondsOf(row);
    // A request is the same for every node, so it cannot be less than the heaviest needs.
    waste.unneededByteSeconds += Math.max(requested - peakNeededBytes, 0) * activeSecondsOf(row);
  }
  return waste.requestedByteSeconds + allocatedCpuSeconds + requestedSeconds + waste.gpuSeconds > 0 ? waste : null;
}

export type Grouping = "user" | "account";

/** Adds up the waste of each user, or of each account. */
export class Tallies {
  readonly #grouping: Grouping;
  readonly #byName = new Map<string, Waste>();

  constructor(grouping: Grouping) {
    this.#grouping = grouping;
  }

  add(run: JobRun): void {
    const { user, account } = run.overall;
    const name = this.#grouping === "account" ? account : (user ?? run.leading.row.uid?.toString() ?? null);
    const waste = wasteOf(run);
    if (name === null || !waste) return;
    const sum = this.#byName.get(name);
    if (!sum) {
      this.#byName.set(name, waste);
      return;
    }
    sum.jobs += waste.jobs;
    sum.requestedByteSeconds += waste.requestedByteSeconds;
    sum.unneededByteSeconds += waste.unneededByteSeconds;
    sum.allocatedCpuSeconds += waste.allocatedCpuSeconds;
    sum.idleCpuSeconds += waste.idleCpuSeconds;
    sum.requestedSeconds += waste.requestedSeconds;
    sum.unusedSeconds += waste.unusedSeconds;
    sum.gpuSeconds += waste.gpuSeconds;
    sum.idleGpuSeconds += waste.idleGpuSeconds;
  }

  /** Gives the names with their waste, the most of `figure` first. */
  ranked(figure: keyof Waste): [name: string, waste: Waste][] {
    return [...this.#byName].toSorted(([, a], [, b]) => b[figure] - a[figure]);
  }
}
