// On v2 a cgroup can have processes of its own or count memory for its children, but not both. So
// before it can have a measured child, its processes must step aside into a sibling of that child.
import { mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errnoName } from "../../../base/errors.js";
import { countOf } from "../../../base/units.js";
import { readWords } from "./host.js";
import { childNames, moveProcesses, processesIn, writeControl } from "./subtree.js";

const ASIDE = `jobgauge-self-${process.pid}`;

/** The cgroup that this process was started in, given the one that it is in now. */
export function homeOf(dir: string): string {
  return basename(dir) === ASIDE ? dirname(dir) : dir;
}

/** Where the processes that belong in `home` are at present. */
export function residenceIn(home: string): string {
  return childNames(home).includes(ASIDE) ? join(home, ASIDE) : home;
}

function descendsFrom(procDir: string, pid: number, ancestor: number): boolean {
  if (pid === ancestor || pid <= 1) return pid === ancestor;
  try {
    const stat = readFileSync(join(procDir, String(pid), "stat"), "utf8");
    return descendsFrom(procDir, Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]), ancestor);
  } catch (error) {
    // A process that has exited is in nobody's way.
    return errnoName(error) === "ENOENT" || errnoName(error) === "ESRCH";
  }
}

/** Moves processes until `action` stops finding the cgroup busy: they may be forking as they are moved. */
function whileMoving(from: string, to: string, action: () => void): void {
  for (let tries = 1; ; tries++) {
    moveProcesses(processesIn(from), to);
    try {
      return action();
    } catch (error) {
      if (errnoName(error) !== "EBUSY" || tries === 1000) throw error;
    }
  }
}

/** Lets the children of `home` count memory. It may hold only `ownerPid` and that process's descendants. */
export function enableChildAccounting(home: string, procDir: string, ownerPid: number): void {
  if (readWords(join(home, "cgroup.subtree_control")).includes("memory")) return;
  const offered = readWords(join(home, "cgroup.controllers"));
  if (!offered.includes("memory")) throw new Error("the memory controller is not delegated to it");
  const strangers = processesIn(home).filter((pid) => !descendsFrom(procDir, pid, ownerPid));
  if (strangers.length > 0)
    throw new Error(`it is shared with ${countOf(strangers.length, "other process", "other processes")}`);

  const aside = join(home, ASIDE);
  mkdirSync(aside);
  try {
    whileMoving(home, aside, () =>
      writeControl(home, "cgroup.subtree_control", offered.includes("io") ? "+memory +io" : "+memory"),
    );
  } catch (error) {
    whileMoving(aside, home, () => rmdirSync(aside));
    throw error;
  }
}

/** Undoes `enableChildAccounting`, unless it changed nothing or some child still depends on it. */
export function restoreHome(home: string): void {
  const children = childNames(home);
  if (children.length !== 1 || children[0] !== ASIDE) return;
  const aside = join(home, ASIDE);
  writeControl(home, "cgroup.subtree_control", "-memory -io");
  whileMoving(aside, home, () => rmdirSync(aside));
}
