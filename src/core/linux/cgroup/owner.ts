import { join } from "node:path";
import { uidOf } from "../proc/process.js";
import { childNames, processesIn } from "./subtree.js";

const MOST_LOOKS = 256;
/** Slurm keeps root's processes in these: its daemon, and the one that holds an idle job's place. */
const SCHEDULERS_OWN = /\/step_(extern|[^/]+\/slurm)(\/|$)/;

/**
 * Whose job a cgroup holds, or null if it has only the scheduler's own processes. Those cannot always be told from the
 * job's, so root is only the last resort. The search goes down first, because a job with many steps has none near its top.
 */
export function ownerOfProcesses(procDir: string, dir: string): number | null {
  let owner: number | null = null;
  let looks = 0;
  const stack = [dir];
  for (let each = stack.pop(); each !== undefined && looks++ < MOST_LOOKS; each = stack.pop()) {
    for (const pid of processesIn(each).slice(0, MOST_LOOKS / 4)) {
      const uid = uidOf(procDir, pid);
      if (uid) return uid;
      if (uid === 0 && !SCHEDULERS_OWN.test(each.slice(dir.length))) owner = 0;
      looks++;
    }
    for (const name of childNames(each)) stack.push(join(each, name));
  }
  return owner;
}
