// A cgroup and those beneath it. Any of them can vanish at any moment, and then reads as empty.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errnoName } from "../../../base/errors.js";
import { readWords } from "./host.js";

/** Gives null if the folder cannot be listed, as for want of a descriptor. That differs from having no children. */
export function listChildren(dir: string): string[] | null {
  try {
    return readdirSync(dir, { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .map((entry) => entry.name);
  } catch {
    return null;
  }
}

export function childNames(dir: string): string[] {
  return listChildren(dir) ?? [];
}

/** `dir` comes last. Of more than `most`, the deepest are left out. */
export function deepestFirst(dir: string, most = Infinity): string[] {
  const dirs = [dir];
  for (const parent of dirs) {
    if (dirs.length >= most) break;
    for (const name of childNames(parent)) dirs.push(join(parent, name));
  }
  return dirs.slice(0, most).toReversed();
}

/** Lists the cgroup's own processes, and not its children's. One outside our pid namespace is listed as 0. */
export function processesIn(dir: string): number[] {
  return readWords(join(dir, "cgroup.procs")).map(Number);
}

export function processesBeneath(dir: string): number[] {
  return deepestFirst(dir).flatMap(processesIn);
}

/** Writes a control file, and never creates one. */
export function writeControl(dir: string, file: string, value: string | number): void {
  writeFileSync(join(dir, file), String(value), { flag: "r+" });
}

export function moveProcesses(pids: number[], toDir: string): void {
  for (const pid of pids) {
    try {
      // To the kernel, 0 would mean this process.
      if (pid !== 0) writeControl(toDir, "cgroup.procs", pid);
    } catch (error) {
      if (errnoName(error) !== "ESRCH") throw error;
    }
  }
}
