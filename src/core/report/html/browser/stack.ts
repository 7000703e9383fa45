// Shares out a finely sampled total among programs, whose shares are known only for each slice of the run.
import type { Curve } from "../chart-data.js";

/** These can be told apart on a light and on a dark ground, and with the common kinds of colour blindness. */
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#8c8ce0", "#b8b040", "#999999"];

export function curveColour(index: number): string {
  return COLOURS[index % COLOURS.length] ?? "";
}

/** Gives, for each of `times`, the value of the slice that it falls in. */
export function atTimes(times: number[], sliceEnds: number[], values: number[]): number[] {
  let slice = 0;
  return times.map((time) => {
    while (slice < sliceEnds.length - 1 && (sliceEnds[slice] ?? 0) < time) slice++;
    return values[slice] ?? 0;
  });
}

/** Gives the top of each band, from the lowest band up. */
export function stack(times: number[], totals: number[], sliceEnds: number[], shares: Curve[]): Curve[] {
  let tops = times.map(() => 0);
  return shares.map(({ name, values }) => {
    const below = tops;
    tops = atTimes(times, sliceEnds, values).map((share, index) => (below[index] ?? 0) + share * (totals[index] ?? 0));
    return { name, values: tops };
  });
}
