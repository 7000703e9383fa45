// /proc/self/mountinfo
//
//   40 36 0:36 / /sys/fs/cgroup/memory rw,relatime shared:9 - cgroup cgroup rw,memory
//   30 25 0:27 / /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw,nsdelegate
import { join, relative } from "node:path";

export interface Mount {
  version: 1 | 2;
  /** The cgroup that appears at `mountPoint`. In a container it is often not the top one. */
  root: string;
  mountPoint: string;
  /** On v1, the controllers are among these. */
  options: string[];
}

function unescape(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

export function parseMounts(mountinfo: string): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const line of mountinfo.split("\n")) {
    const separator = line.indexOf(" - cgroup");
    if (separator < 0) continue;
    const [, , , root, mountPoint] = line.slice(0, separator).split(" ").map(unescape);
    const [type, , options = ""] = line.slice(separator + 3).split(" ");
    if (root === undefined || mountPoint === undefined || (type !== "cgroup" && type !== "cgroup2")) continue;
    // A later mount at the same place hides the earlier one.
    mounts.set(mountPoint, { version: type === "cgroup" ? 1 : 2, root, mountPoint, options: options.split(",") });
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
