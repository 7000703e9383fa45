import type { Samples } from "../../base/addon/batch-types.js";
import { MiB } from "../../base/units.js";
import { roundToMicrosecond } from "./span.js";
import type { Growth } from "./summary.js";

export type Curve = Pick<Samples, "seconds" | "neededBytes">;

/** The last climb to the curve's highest point, from the bottom tenth. Null if that is not 5% of the height. */
export function climbIn({ seconds, neededBytes }: Curve): Growth | null {
  const highest = neededBytes.reduce((a, b) => Math.max(a, b), 0);
  // At a limit, memory stands still for a while as the kernel tries to reclaim. That is not the climb.
  const isAtTop = (bytes: number): boolean => bytes >= highest * 0.99;
  let top = neededBytes.findLastIndex(isAtTop);
  while (isAtTop(neededBytes[top - 1] ?? -1) && top > 0) top--;

  const before = neededBytes.subarray(0, top + 1);
  const lowest = before.reduce((a, b) => Math.min(a, b), highest);
  if (highest - lowest < Math.max(highest / 20, MiB)) return null;
  const foot = before.findLastIndex((bytes) => bytes <= lowest + (highest - lowest) / 10);
  const overSeconds = (seconds[top] ?? 0) - (seconds[foot] ?? 0);
  if (overSeconds <= 0) return null;
  const bytesPerSecond = Math.round(((neededBytes[top] ?? 0) - (neededBytes[foot] ?? 0)) / overSeconds);
  return { bytesPerSecond, overSeconds: roundToMicrosecond(overSeconds) };
}
