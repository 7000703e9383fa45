// Real cgroups for tests and benchmarks, beneath this process's own. It shares no code with the product.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const version: 1 | 2 = existsSync("/sys/fs/cgroup/cgroup.controllers") ? 2 : 1;

/** The folders of a process's cgroups: for memory, and on v1 for CPU time too. */
export function dirsOfProcess(pid: number | "self"): string[] {
  const lines = readFileSync(`/proc/${pid}/cgroup`, "utf8").split("\n");
  return (version === 2 ? [""] : ["memory", "cpuacct"]).map((controller) => {
    const line = lines.find((each) => each.split(":")[1]?.split(",").includes(controller));
    return join("/sys/fs/cgroup", controller, line?.split(":")[2] ?? "missing", ".");
  });
}

export const ownDirs = dirsOfProcess("self");

export function subfolders(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(dir, entry.name));
}

export function cgroupsMadeByRun(): string[] {
  return ownDirs.flatMap(subfolders).filter((dir) => dir.includes("/jobgauge-run-"));
}

export class Cgroup {
  readonly dirs: string[];

  constructor(dirs: string[]) {
    this.dirs = dirs;
  }

  /** A new cgroup beneath this process's own. */
  static scratch(): Cgroup {
    return new Cgroup(ownDirs).child(`jobgauge-test-${Math.random().toString(16).slice(2)}`);
  }

  get memoryDir(): string {
    return this.dirs[0] ?? "";
  }

  /** Makes what is missing of `path`. */
  child(path: string): Cgroup {
    const [name = "", ...rest] = path.split("/");
    if (version === 2 && this.dirs !== ownDirs) this.write("cgroup.subtree_control", "+memory +io");
    const child = new Cgroup(this.dirs.map((dir) => join(dir, name)));
    for (const dir of child.dirs) mkdirSync(dir, { recursive: true });
    return rest.length === 0 ? child : child.child(rest.join("/"));
  }

  /** A job as Slurm lays it out on this version of cgroups. */
  slurmJob(id: number, uid = 0): Cgroup {
    return this.child(version === 1 ? `slurm_node1/uid_${uid}/job_${id}` : `slurmstepd.scope/job_${id}`);
  }

  /** For a cgroup that `slurmJob` made. */
  slurmTask(step: number | string, task = 0): Cgroup {
    return this.child(`step_${step}/${version === 1 ? "" : "user/"}task_${task}`);
  }

  read(file: string): string {
    return readFileSync(join(this.memoryDir, file), "utf8");
  }

  write(file: string, value: string | number): void {
    writeFileSync(join(this.memoryDir, file), String(value), { flag: "r+" });
  }

  limit(bytes: number): void {
    this.write(version === 1 ? "memory.limit_in_bytes" : "memory.max", bytes);
    const swap = version === 1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
    if (existsSync(join(this.memoryDir, swap))) this.write(swap, version === 1 ? bytes : 0);
  }

  add(pid: number): void {
    for (const dir of this.dirs) writeFileSync(join(dir, "cgroup.procs"), String(pid));
  }

  /** A command that enters this cgroup and then becomes `command`. */
  enter(command: string[]): string[] {
    const joins = this.dirs.map((_, index) => `echo 0 >"$${index + 1}/${version === 1 ? "tasks" : "cgroup.procs"}"`);
    return ["sh", "-ec", `${joins.join("; ")}; shift ${joins.length}; exec "$@"`, "sh", ...this.dirs, ...command];
  }

  /** Kills whatever is in it. */
  async remove(): Promise<void> {
    for (const dir of this.dirs) {
      while (existsSync(dir) && !tryToRemove(dir)) await sleep(10);
    }
  }
}

function tryToRemove(dir: string): boolean {
  try {
    if (!subfolders(dir).map(tryToRemove).every(Boolean)) return false;
    for (const pid of readFileSync(join(dir, "cgroup.procs"), "utf8").match(/^[1-9]\d*$/gm) ?? []) {
      process.kill(Number(pid), "SIGKILL");
    }
    rmdirSync(dir);
    return true;
  } catch {
    return false;
  }
}

/** Why this process cannot make cgroups that count memory, or null if it can. */
export function whyNoCgroups(): string | null {
  try {
    if (version === 2 && !new Cgroup(ownDirs).read("cgroup.subtree_control").includes("memory")) {
      return "on cgroup v2 this needs root in the top cgroup; `npm run test:v2` runs it in a guest";
    }
    for (const dir of Cgroup.scratch().dirs) rmdirSync(dir);
    return null;
  } catch {
    return "this needs the right to make cgroups; run as root";
  }
}
