import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { JobgaugeError, reasonOf } from "../../../base/errors.js";
import { type Cgroup, type CgroupHost, type CgroupPath, type Hierarchy, placeAt, readMembership } from "./host.js";
import { UNIFIED } from "./membership.js";
import { MEMORY_FILES } from "./memory-files.js";
import { dirOf, pathOf } from "./mounts.js";
import { processesBeneath } from "./subtree.js";

/** Throws unless the sampler can read this cgroup's memory. */
export function requireReadable({ version, memory }: Cgroup): void {
  const { usage } = MEMORY_FILES[version];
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
  const mount = host.mounts
    .toSorted((a, b) => b.mountPoint.length - a.mountPoint.length)
    .find((candidate) => pathOf(candidate, dir) !== null);
  const path = mount && pathOf(mount, dir);
  if (!mount || !path || !statSync(dir).isDirectory()) {
    const top = host.memory?.mounts[0]?.mountPoint;
    const advice = top === undefined ? "This host has no memory cgroups." : `Expected a folder beneath ${top}.`;
    throw new JobgaugeError("TARGET_NOT_FOUND", `${given} is not a cgroup. ${advice}`);
  }
  const cgroup = cgroupAt(host, mount.version === 2 ? [UNIFIED] : mount.options, { path, dir });
  if (cgroup) return cgroup;
  throw new JobgaugeError("TARGET_UNREADABLE", `the cgroup ${given} has no counterpart with memory accounting`);
}

/** The cgroup at `place`, which is in the hierarchy of `controllers`, with its counterparts in the others. */
export function cgroupAt(host: CgroupHost, controllers: string[], place: CgroupPath): Cgroup | null {
  const memory = counterpart(host, controllers, place, host.memory);
  return (
    host.memory &&
    memory && { version: host.memory.version, memory, cpu: counterpart(host, controllers, place, host.cpu) }
  );
}

/** Where the CPU counters of a memory cgroup are or, on v1, will be if its maker goes on to make them. */
export function cpuDirFor(host: CgroupHost, memory: CgroupPath): string | null {
  if (!host.cpu || !host.memory) return null;
  if (host.cpu === host.memory) return memory.dir;
  const own = readMembership(host, "self");
  const [ownMemory = "/", ownCpu = "/"] = [host.memory, host.cpu].map(({ controller }) => own.get(controller));
  const isBeneathUs = ownMemory !== "/" && memory.path.startsWith(`${ownMemory}/`);
  const mirrored = isBeneathUs && !placeAt(host.cpu, memory.path);
  const path = mirrored ? join(ownCpu, relative(ownMemory, memory.path)) : memory.path;
  return host.cpu.mounts.map((mount) => dirOf(mount, path)).find((dir) => dir !== null) ?? null;
}

/** The cgroup that freezes the processes of a memory cgroup, if there is one. */
export function freezerDirFor(host: CgroupHost, memory: CgroupPath): string | null {
  if (host.memory?.version !== 1) return memory.dir;
  const mounts = host.mounts.filter(({ version, options }) => version === 1 && options.includes("freezer"));
  return counterpart(host, ["memory"], memory, { version: 1, controller: "freezer", mounts })?.dir ?? null;
}

/**
 * On v1 one job can sit at a different path under each controller. Then the paths of a process give the
 * way from one to the other: a process inside it, or this one if it is beneath ours. The names must agree,
 * or that is some wider cgroup, whose figures are not the job's.
 */
function counterpart(
  host: CgroupHost,
  controllers: string[],
  place: CgroupPath,
  wanted: Hierarchy | null,
): CgroupPath | null {
  const samePath = placeAt(wanted, place.path);
  if (samePath || !wanted) return samePath;
  for (const pid of [...processesBeneath(place.dir).slice(0, 1), "self" as const]) {
    const paths = readMembership(host, pid);
    const from = controllers.map((controller) => paths.get(controller)).find(Boolean);
    const to = paths.get(wanted.controller);
    const found = from && to ? placeAt(wanted, join(to, relative(from, place.path))) : null;
    if (found && basename(found.path) === basename(place.path)) return found;
  }
  return null;
}
