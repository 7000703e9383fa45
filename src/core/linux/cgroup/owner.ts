import { uidOf } from "../proc/process.js";
import { deepestFirst, processesIn } from "./subtree.js";

const MOST_PROCESSES = 64;

/** Whose job a cgroup holds. The scheduler's own processes in it are root's, so root is only the last resort. */
export function ownerOfProcesses(procDir: string, dir: string): number | null {
  let owner: number | null = null;
  let budget = MOST_PROCESSES;
  for (const each of deepestFirst(dir, MOST_PROCESSES)) {
    for (const pid of processesIn(each)) {
      owner = uidOf(procDir, pid) ?? owner;
      if (owner || --budget === 0) return owner;
    }
  }
  return owner;
}
