import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseMembership, UNIFIED } from "./membership.js";
import { dirOf, type Mount, parseMounts } from "./mounts.js";

/** Where a host keeps the two things that we read. */
export interface CgroupHost {
  procDir: string;
  mounts: Mount[];
  /** This is null where no mounted hierarchy has memory accounting. */
  memory: Hierarchy | null;
  /** The same as `memory` on v2. */
  cpu: Hierarchy | null;
}

export interface Hierarchy {
  version: 1 | 2;
  /** The hierarchy's key in a process's membership. */
  controller: string;
  mounts: Mount[];
}

/** One cgroup in one hierarchy. */
export interface CgroupPath {
  path: string;
  dir: string;
}

/** The cgroups that hold a process, or that count the same processes as each other. */
export interface Cgroup {
  version: 1 | 2;
  memory: CgroupPath;
  cpu: CgroupPath | null;
}

/** A file's words, or none if it cannot be read. */
export function readWords(path: string): string[] {
  try {
    return readFileSync(path, "utf8").split(/\s+/).filter(Boolean);
  } catch {
    return [];
  }
}

export function readCgroupHost(procDir = "/proc"): CgroupHost {
  const mounts = parseMounts(readFileSync(join(procDir, "self/mountinfo"), "utf8"));
  const unified = mounts.filter((mount) => mount.version === 2);
  const find = (controller: string, v2: Mount[]): Hierarchy | null => {
    const v1 = mounts.filter((mount) => mount.version === 1 && mount.options.includes(controller));
    if (v1.length > 0) return { version: 1, controller, mounts: v1 };
    return v2.length > 0 ? { version: 2, controller: UNIFIED, mounts: v2 } : null;
  };
  const hasMemory = (mount: Mount): boolean =>
    readWords(join(mount.mountPoint, "cgroup.controllers")).includes("memory");
  const memory = find("memory", unified.filter(hasMemory));
  return { procDir, mounts, memory, cpu: memory?.version === 2 ? memory : find("cpuacct", unified) };
}

/** The cgroup at `path`, if it exists and is mounted where we can see it. */
export function placeAt(hierarchy: Hierarchy | null, path: string | null | undefined): CgroupPath | null {
  if (!hierarchy || !path) return null;
  for (const mount of hierarchy.mounts) {
    const dir = dirOf(mount, path);
    if (dir !== null && existsSync(dir)) return { path, dir };
  }
  return null;
}

/** Gives an empty map if the process has gone, or the kernel has no cgroups. */
export function readMembership(host: CgroupHost, pid: number | "self"): Map<string, string> {
  try {
    return parseMembership(readFileSync(join(host.procDir, String(pid), "cgroup"), "utf8"));
  } catch {
    return new Map();
  }
}

/** Gives a process's path from a mount that is above our namespace. The kernel does not name the namespace's root. */
function pathFromAbove({ mountPoint }: Mount, path: string, pid: number): string | undefined {
  // Pyxis has a step's other tasks join the namespace of the first.
  if (path.startsWith("/..")) return path.slice("/..".length) || "/";
  const names = existsSync(mountPoint) ? readdirSync(mountPoint) : [];
  return names
    .map((name) => join("/", name, path, "."))
    .find((each) => readWords(join(mountPoint, each, "cgroup.procs")).includes(String(pid)));
}

export function cgroupOfProcess(host: CgroupHost, pid: number | "self"): Cgroup | null {
  const paths = readMembership(host, pid);
  const placeIn = (hierarchy: Hierarchy | null): CgroupPath | null => {
    const path = hierarchy && paths.get(hierarchy.controller);
    const above = hierarchy?.mounts.find((mount) => mount.isAboveNamespace);
    return placeAt(hierarchy, path && above ? pathFromAbove(above, path, pid === "self" ? process.pid : pid) : path);
  };
  const memory = placeIn(host.memory);
  return host.memory && memory && { version: host.memory.version, memory, cpu: placeIn(host.cpu) };
}
