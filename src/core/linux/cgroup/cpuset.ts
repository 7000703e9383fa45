// cpuset.cpus
//
//   0-3,8,10-11
import { join } from "node:path";
import { type CgroupHost, readWords } from "./host.js";
import { dirOf } from "./mounts.js";

/** Gives null unless the text is such a list. No kernel has a CPU numbered 100,000. */
export function parseCpuList(list: string): number[] | null {
  if (!/^\d{1,5}(-\d{1,5})?(,\d{1,5}(-\d{1,5})?)*$/.test(list)) return null;
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** The CPUs that the cgroup at `path` is confined to, if it has a cpuset. */
export function cpusOf(host: CgroupHost, path: string): number[] | null {
  for (const mount of host.mounts) {
    const hasCpusets = mount.version === 1 ? mount.options.includes("cpuset") : host.memory?.version === 2;
    const dir = hasCpusets ? dirOf(mount, path) : null;
    const [list] = dir === null ? [] : readWords(join(dir, "cpuset.cpus"));
    if (list !== undefined) return parseCpuList(list);
  }
  return null;
}

/**
 * Gives how many of a job's `count` CPUs are threads of one core, if several are. None are where `cpuList` is longer, as
 * the scheduler then counts whole cores or does not confine the job.
 */
export function threadsPerCore(cpuList: number[] | null, count: number | null, sysDir = "/sys"): number | undefined {
  if (cpuList?.length !== count || count < 3) return undefined;
  const [siblings = ""] = readWords(`${sysDir}/devices/system/cpu/cpu${cpuList[0]}/topology/thread_siblings_list`);
  const threads = parseCpuList(siblings)?.filter((cpu) => cpuList.includes(cpu)).length ?? 0;
  return threads > 1 ? threads : undefined;
}
