import { cpuSeconds } from "../sampling/span.js";
import type { Figures, Summary } from "../sampling/summary.js";

/** All the uses of one phase name in a run: the highest of their peaks, and the sum of their times. */
export interface Tally {
  count: number;
  peakNeededBytes: number;
  wallSeconds: number;
  cpuSeconds: number | null;
}

export function tallyOf(figures: Figures, earlier?: Tally): Tally {
  const cpu = cpuSeconds(figures);
  return {
    count: (earlier?.count ?? 0) + 1,
    peakNeededBytes: Math.max(earlier?.peakNeededBytes ?? 0, figures.memory.peakNeededBytes),
    wallSeconds: (earlier?.wallSeconds ?? 0) + figures.wallSeconds,
    cpuSeconds: cpu === null ? null : (earlier?.cpuSeconds ?? 0) + cpu,
  };
}

/** The tallies are in the order in which each name first began. */
export function phasesByName({ phases }: Summary): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const phase of phases) tallies.set(phase.name, tallyOf(phase, tallies.get(phase.name)));
  return tallies;
}
