import type { Spike } from "./spiker.js";

/** Needed memory over time, on the monotonic clock. */
export interface Trace {
  seconds: ArrayLike<number>;
  neededBytes: ArrayLike<number>;
}

export interface CatchRate {
  holdSeconds: number;
  spikes: number;
  caught: number;
}

/** A spike is caught if some sample during it is within this share of its full size. */
const TOLERANCE = 0.03;

/** How many spikes of each length the trace shows. Both are in order of time. One that is found after a rest can show `lateSeconds` late. */
export function countCatches(spikes: Spike[], { seconds, neededBytes }: Trace, lateSeconds = 0): CatchRate[] {
  const rates = new Map<number, CatchRate>();
  let index = 0;
  let resting = Infinity;
  for (const { sizeBytes, holdMs, beganSeconds, endedSeconds } of spikes) {
    // The level at rest is the lowest since the last spike, or failing that the one before.
    let lowest = Infinity;
    let highest = -Infinity;
    for (; (seconds[index] ?? Infinity) <= endedSeconds + lateSeconds; index++) {
      const bytes = neededBytes[index] ?? 0;
      if ((seconds[index] ?? 0) < beganSeconds) lowest = Math.min(lowest, bytes);
      else highest = Math.max(highest, bytes);
    }
    if (lowest < Infinity) resting = lowest;

    const rate = rates.get(holdMs) ?? { holdSeconds: holdMs / 1000, spikes: 0, caught: 0 };
    rate.spikes++;
    if (highest - resting >= sizeBytes * (1 - TOLERANCE)) rate.caught++;
    rates.set(holdMs, rate);
  }
  return [...rates.values()].toSorted((a, b) => a.holdSeconds - b.holdSeconds);
}
