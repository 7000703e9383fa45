import { ageSecondsOf } from "../proc/process.js";
import { deepestFirst, processesIn } from "./subtree.js";

/** Gives the age of a job's oldest process, or 0. It looks at the first few, which are its script and its scheduler's. */
export function ageSecondsOfProcesses(procDir: string, dir: string): number {
  const pids = deepestFirst(dir, 16).flatMap((each) => processesIn(each).slice(0, 2));
  return Math.max(...pids.map((pid) => ageSecondsOf(procDir, pid) ?? 0), 0);
}
