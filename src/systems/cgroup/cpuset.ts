// cpuset.cpus
//
//   0-3,8,10-11
import { join } from "node:path";
import { type CgroupHost, readWords } from "./host.js";
import { dirOf } from "./mounts.js";

export function countCpuList(list: string): number | null {
  if (!/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(list)) return null;
  return list.split(",").reduce((count, range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return count + last - first + 1;
  }, 0);
}

/** How many CPUs the cgroup at `path` is confined to, if it has a cpuset. */
export function countCpus(host: CgroupHost, path: string): number | null {
  for (const mount of host.mounts) {
    const dir = dirOf(mount, path);
    const [list] = dir === null ? [] : readWords(join(dir, "cpuset.cpus"));
    if (list !== undefined) return countCpuList(list);
  }
  return null;
}
