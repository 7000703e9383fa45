// /proc/self/mountinfo
//
//   40 36 0:36 / /sys/fs/cgroup/memory rw,relatime shared:9 - cgroup cgroup rw,memory
//   30 25 0:27 / /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw,nsdelegate
//   146 120 0:33 /.. /sys/fs/cgroup/memory ro,nosuid,nodev,noexec,relatime - cgroup cgroup rw,memory
import { join, relative } from "node:path";

export interface Mount {
  version: 1 | 2;
  /** The cgroup that appears at `mountPoint`. In a container it is often not the top one. */
  root: string;
  mountPoint: string;
  /** On v1, the controllers are among these. */
  options: string[];
  /**
   * In a step, Enroot mounts the parent of its cgroup namespace's root, read-only. The paths in such a mount are
   * counted from that parent, so `root` is "/", and they differ from those in /proc/PID/cgroup.
   */
  isAboveNamespace?: true;
}

function unescape(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

export function parseMounts(mountinfo: string): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const line of mountinfo.split("\n")) {
    const separator = line.indexOf(" - cgroup");
    if (separator < 0) continue;
    const [, , , root, mountPoint, flags] = line.slice(0, separator).split(" ").map(unescape);
    const [type, , options = ""] = line.slice(separator + 3).split(" ");
    if (root === undefined || mountPoint === undefined || (type !== "cgroup" && type !== "cgroup2")) continue;
    const mount: Mount = { version: type === "cgroup" ? 1 : 2, root, mountPoint, options: options.split(",") };
    const isAboveNamespace = root === "/.." && flags?.startsWith("ro");
    // A later mount at the same place hides the earlier one.
    mounts.set(mountPoint, isAboveNamespace ? { ...mount, root: "/", isAboveNamespace } : mount);
  }
  return [...mounts.values()];
}

function beneath(parent: string, path: string): string | null {
  const rest = relative(parent, path);
  return rest === ".." || rest.startsWith("../") ? null : rest;
}

/** The folder of the cgroup at `path`, if this mount shows it. */
export function dirOf(mount: Mount, path: string): string | null {
  // Inside a cgroup namespace, what lies outside it begins with "/..".
  if (path.startsWith("/..") || mount.root.startsWith("/..")) return null;
  const rest = beneath(mount.root, path);
  return rest === null ? null : join(mount.mountPoint, rest);
}

/** The path of the cgroup whose folder is `dir`, if that is in this mount. */
export function pathOf(mount: Mount, dir: string): string | null {
  const rest = beneath(mount.mountPoint, dir);
  return rest === null ? null : join(mount.root, rest);
}
