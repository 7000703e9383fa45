import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { JobgaugeError, reasonOf } from "../../support/errors.js";
import { type Cgroup, type CgroupHost, type Place, placeAt, readMembership } from "./host.js";
import { pathOf } from "./mounts.js";
import { processesBeneath } from "./subtree.js";

export function usageFile(version: 1 | 2): string {
  return version === 1 ? "memory.usage_in_bytes" : "memory.current";
}

/** Throws unless the sampler can read this cgroup's memory. */
export function requireReadable({ version, memory }: Cgroup): void {
  const usage = usageFile(version);
  if (!existsSync(join(memory.dir, usage))) {
    const advice = version === 2 ? ' Choose one whose parent has "memory" in cgroup.subtree_control.' : "";
    throw new JobgaugeError("TARGET_UNREADABLE", `the cgroup ${memory.dir} has no readable ${usage}.${advice}`);
  }
  try {
    for (const file of [usage, "memory.stat"]) accessSync(join(memory.dir, file), constants.R_OK);
  } catch (cause) {
    throw new JobgaugeError("TARGET_UNREADABLE", `cannot read the cgroup ${memory.dir}: ${reasonOf(cause)}`, { cause });
  }
}

/** The cgroup that a user names by its folder. On v1 that may be its folder under any controller. */
export function cgroupAtDir(host: CgroupHost, given: string): Cgroup {
  let dir: string;
  try {
    dir = realpathSync(given);
  } catch (cause) {
    throw new JobgaugeError("TARGET_NOT_FOUND", `there is no cgroup at ${given}: ${reasonOf(cause)}`, { cause });
  }
  const innermostFirst = host.mounts.toSorted((a, b) => b.mountPoint.length - a.mountPoint.length);
  const path = innermostFirst.map((mount) => pathOf(mount, dir)).find((found) => found !== null);
  if (path === undefined || !statSync(dir).isDirectory()) {
    const top = host.memory?.mounts[0]?.mountPoint;
    const advice = top === undefined ? "This host has no memory cgroups." : `Expected a folder beneath ${top}.`;
    throw new JobgaugeError("TARGET_NOT_FOUND", `${given} is not a cgroup. ${advice}`);
  }
  const cgroup = cgroupAtPath(host, path);
  if (cgroup) return cgroup;
  throw new JobgaugeError("TARGET_UNREADABLE", `the cgroup ${given} has no counterpart with memory accounting`);
}

export function cgroupAtPath(host: CgroupHost, path: string): Cgroup | null {
  const memory = placeAt(host.memory, path);
  if (!host.memory || !memory) return null;
  return { version: host.memory.version, memory, cpu: placeAt(host.cpu, path) ?? cpuThroughMember(host, memory) };
}

/**
 * On v1 the same job can sit at a different path under each controller. Its processes show where, and
 * the names must agree: otherwise that is some wider cgroup, whose CPU time is not the job's.
 */
function cpuThroughMember(host: CgroupHost, memory: Place): Place | null {
  const [member] = processesBeneath(memory.dir);
  if (member === undefined || !host.memory || !host.cpu) return null;
  const paths = readMembership(host, member);
  const below = paths.get(host.memory.controller)?.slice(memory.path.length) ?? "";
  const cpuPath = paths.get(host.cpu.controller);
  if (!cpuPath?.endsWith(`/${basename(memory.path)}${below}`)) return null;
  return placeAt(host.cpu, cpuPath.slice(0, cpuPath.length - below.length));
}
