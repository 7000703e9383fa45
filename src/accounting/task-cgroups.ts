import { chownSync, existsSync, mkdirSync, rmdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { NativeCgroup } from "../base/addon/target-types.js";
import { errnoName, JobgaugeError, reasonOf } from "../base/errors.js";
import { evacuateAndRemove } from "../core/linux/cgroup/evacuate.js";
import { type Cgroup, readWords } from "../core/linux/cgroup/host.js";
import { childNames, writeControl } from "../core/linux/cgroup/subtree.js";

const PATH_MAX = 4096;
/** The longest name of a file that is opened in a cgroup. */
const LONGEST_FILE = "/memory.memsw.limit_in_bytes";

export interface TaskPlace {
  uid: number;
  gid: number;
  job: string;
  step: string;
  task: number;
}

/** One task's cgroup, in each hierarchy. */
export interface TaskCgroup {
  counters: NativeCgroup;
  dirs: string[];
}

function unwritable(problem: string, cause?: unknown): JobgaugeError {
  const reason = cause === undefined ? "" : `: ${reasonOf(cause)}`;
  return new JobgaugeError("CGROUP_UNWRITABLE", problem + reason, { cause });
}

/** Makes and removes uid_U/job_J/step_S/task_T beneath a parent, as Slurm lays them out. */
export class TaskCgroups {
  readonly #version: 1 | 2;
  /** The parent's folder in each hierarchy. The memory hierarchy comes first. */
  readonly #parents: string[];
  readonly #cpuParent: string | null;
  /** The controllers that we turned on for the parent's children. */
  readonly #enabled: string[] = [];
  readonly #controllers: string[] = [];

  /** Throws CGROUP_UNWRITABLE. */
  constructor({ version, memory, cpu }: Cgroup) {
    this.#version = version;
    this.#cpuParent = cpu?.dir ?? null;
    this.#parents = [...new Set([memory.dir, cpu?.dir ?? memory.dir])];
    if (version === 1) return;

    const offered = readWords(join(memory.dir, "cgroup.controllers"));
    if (!offered.includes("memory")) throw unwritable(`the memory controller is not delegated to ${memory.dir}`);
    this.#controllers = ["memory", "io"].filter((name) => offered.includes(name));
    const active = readWords(join(memory.dir, "cgroup.subtree_control"));
    this.#enabled = this.#controllers.filter((name) => !active.includes(name));
    try {
      this.#switch(memory.dir, "+", this.#enabled);
    } catch (cause) {
      const advice = errnoName(cause) === "EBUSY" ? ", which on cgroup v2 must have no processes of its own" : "";
      throw unwritable(`cannot count memory beneath ${memory.dir}${advice}`, cause);
    }
  }

  /** Makes a task's cgroup, or uses the one that exists. Throws CGROUP_UNWRITABLE, and then leaves nothing behind. */
  make({ uid, gid, job, step, task }: TaskPlace): TaskCgroup {
    const levels = [`uid_${uid}`, `job_${job}`, `step_${step}`, `task_${task}`];
    const dirs = this.#parents.map((parent) => join(parent, ...levels));
    const [memoryDir = ""] = dirs;
    if (dirs.some((dir) => Buffer.byteLength(dir + LONGEST_FILE) >= PATH_MAX)) {
      throw unwritable(`the path of the task's cgroup would be longer than ${PATH_MAX} bytes`);
    }
    try {
      for (const parent of this.#parents) this.#makeLevels(parent, levels);
      // The user gets the folders and not their files, and so can make children and cannot touch a limit.
      if (process.geteuid?.() === 0)
        for (const dir of dirs.flatMap((each) => [dirname(each), each])) chownSync(dir, uid, gid);
    } catch (cause) {
      for (const dir of dirs) this.#removeEmptyLevels(dir);
      throw unwritable(`cannot make ${memoryDir}`, cause);
    }
    const cpuDir = this.#cpuParent && join(this.#cpuParent, ...levels);
    return { counters: { version: this.#version, memoryDir, cpuDir, owned: false }, dirs };
  }

  /** Moves a process into the task's cgroup. The write is asynchronous, because the kernel can take 45 ms over it. */
  async add({ dirs }: TaskCgroup, pid: number): Promise<void> {
    try {
      for (const dir of dirs) await writeFile(join(dir, "cgroup.procs"), String(pid), { flag: "r+" });
    } catch (cause) {
      if (errnoName(cause) === "ESRCH")
        throw new JobgaugeError("TARGET_NOT_FOUND", `there is no process ${pid}`, { cause });
      throw unwritable(`cannot move process ${pid} into ${dirs[0]}`, cause);
    }
  }

  /** Returns the files to which a process with one thread writes 0, to move itself into the task's cgroup. */
  joinFiles({ dirs }: TaskCgroup): string[] {
    return dirs.map((dir) => join(dir, this.#version === 1 ? "tasks" : "cgroup.procs"));
  }

  /** Removes a task's cgroup. Processes that are still in it are moved to `origin`, and go on running. */
  async remove({ dirs }: TaskCgroup, origin: Cgroup): Promise<void> {
    for (const [index, dir] of dirs.entries()) {
      const home = index === 0 ? origin.memory : origin.cpu;
      await evacuateAndRemove(dir, () => home?.dir ?? this.#parents[index] ?? "");
      // The user may have made children in the step too. They go with its last task.
      const step = dirname(dir);
      if (!childNames(step).some((name) => name.startsWith("task_"))) {
        for (const name of childNames(step)) await evacuateAndRemove(join(step, name), () => home?.dir ?? "");
      }
      this.#removeEmptyLevels(dir);
    }
  }

  /** Leaves the parent as it was, unless others have since made children that depend on the controllers. */
  close(): void {
    const [parent = ""] = this.#parents;
    if (existsSync(parent) && childNames(parent).length === 0) this.#switch(parent, "-", this.#enabled);
  }

  #switch(dir: string, sign: "+" | "-", controllers: string[]): void {
    if (controllers.length > 0)
      writeControl(dir, "cgroup.subtree_control", controllers.map((name) => sign + name).join(" "));
  }

  #makeLevels(parent: string, levels: string[]): void {
    let dir = parent;
    for (const level of levels) {
      if (dir !== parent) this.#switch(dir, "+", this.#controllers);
      dir = join(dir, level);
      if (!existsSync(dir)) mkdirSync(dir, 0o755);
    }
  }

  #removeEmptyLevels(taskDir: string): void {
    for (let dir = taskDir; !this.#parents.includes(dir); dir = dirname(dir)) {
      try {
        rmdirSync(dir);
      } catch {
        // This level was never made, or another task still needs it.
      }
    }
  }
}
