// One request for several runs, such as the nodes of a job or the elements of an array.
import type { Request } from "../sampling/summary.js";
import { withoutOwnFigure } from "./steps.js";

export interface Requester {
  request: Request;
  /** The CPUs that the run had. */
  cpus: number | null;
}

export function highest(values: (number | null)[]): number | null {
  return values.reduce((a, b) => (a === null || b === null ? (a ?? b) : Math.max(a, b)), null);
}

export function fullestOf<Run extends Requester>(runs: Run[]): Run {
  return runs.reduce((a, b) => ((b.request.memoryBytes ?? 0) > (a.request.memoryBytes ?? 0) ? b : a));
}

/** Only a run that has asked for more CPUs than it had has asked for the memory to go with them. So all must have. */
function cpusFor(runs: Requester[]): number | null {
  const usable = runs.map(({ request, cpus }) => request.cpus && Math.min(request.cpus, cpus ?? Infinity));
  const wantedByAll = runs.reduce((least, { request }) => Math.min(least, request.cpus ?? 0), Infinity);
  return highest([...usable, wantedByAll || null]);
}

const keepsTime = (reason: string): boolean => reason.includes("so it keeps its time");

/** There must be a run. The reasons are those of the fullest, of one that makes the request a guess, and of one that keeps its time. */
export function requestForAll(runs: Requester[]): Request {
  const fullest = fullestOf(runs).request;
  const doubtful = fullest.guess ? undefined : runs.find(({ request }) => request.guess)?.request;
  const guess = fullest.guess || doubtful !== undefined;
  const reasons = [...fullest.reasons, ...(doubtful?.reasons ?? [])];
  const kept = runs.flatMap(({ request }) => request.reasons).find(keepsTime);
  const most = (key: "leastMemoryBytes" | "timeSeconds" | "gpus" | "gpuMemoryBytes"): number | null =>
    highest(runs.map(({ request }) => request[key]));
  return {
    ...fullest,
    leastMemoryBytes: guess ? null : most("leastMemoryBytes"),
    cpus: cpusFor(runs),
    // A run that failed has no time if it does not know its limit, and the others' may be too short for it.
    timeSeconds: runs.some(({ request }) => request.timeSeconds === null) ? null : most("timeSeconds"),
    gpus: most("gpus"),
    gpuMemoryBytes: most("gpuMemoryBytes"),
    guess,
    ...(guess && { peakInDoubt: runs.some(({ request }) => request.peakInDoubt) }),
    reasons: reasons.some(keepsTime) || !kept ? reasons : [...reasons, withoutOwnFigure(kept)],
  };
}
