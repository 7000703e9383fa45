import type { Phase } from "../sampling/summary.js";

// Starts and lengths are each rounded to a microsecond.
const ROUNDING_SECONDS = 2e-6;

export function endOf({ startSeconds, wallSeconds }: Phase): number {
  return startSeconds + wallSeconds;
}

export function depthAmong(phases: Phase[], phase: Phase): number {
  return phases.filter((other) => other.id < phase.id && endOf(other) + ROUNDING_SECONDS >= endOf(phase)).length;
}

/** A lane for each phase, from 0, such that the phases of one lane do not overlap. */
export function lanesOf(phases: Phase[]): number[] {
  const freeAt: number[] = [];
  return phases.map((phase) => {
    const free = freeAt.findIndex((time) => time <= phase.startSeconds + ROUNDING_SECONDS);
    const lane = free < 0 ? freeAt.length : free;
    freeAt[lane] = endOf(phase);
    return lane;
  });
}
