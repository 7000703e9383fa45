import { GiB, MiB } from "../../base/units.js";
import type { Figures, Request } from "../sampling/summary.js";

// The margin is for what varies between runs, and for what a job needs beyond "needed": enough cache
// for its own executables, and on v1 its page tables.
const MARGIN = 0.2;
const LEAST_MARGIN_BYTES = 16 * MiB;

/** Rounds up to a figure that a person would type, at most about 6% higher. */
function roundUp(bytes: number): number {
  const step = Math.min(Math.max(2 ** Math.floor(Math.log2(bytes) - 4), 8 * MiB), 4 * GiB);
  return Math.ceil(bytes / step) * step;
}

/** `ranOut` is for a job that seems to have died at its limit, whether or not a kill was seen. */
export function suggestRequest({ memory, oom }: Figures, ranOut: boolean): Request {
  const used = memory.peakNeededBytes + memory.overheadBytes;
  const guess = ranOut || (oom !== null && oom.kills > 0);
  // The two peaks in `used` can be of different moments, and so add up to more than the limit ever held.
  const held = Math.max(memory.peakNeededBytes, Math.min(used, memory.limitBytes ?? used));
  const memoryBytes = roundUp(
    guess ? 2 * Math.max(held, oom?.limitBytes ?? 0, MiB) : used + Math.max(used * MARGIN, LEAST_MARGIN_BYTES),
  );
  return { memoryBytes, marginBytes: memoryBytes - used, guess };
}
