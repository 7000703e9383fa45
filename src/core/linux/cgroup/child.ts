import { existsSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { NativeCgroup } from "../../../base/addon/target-types.js";
import { JobgaugeError, reasonOf } from "../../../base/errors.js";
import { type Claim, claimNewFolder, sweepAbandoned, uniqueName } from "../../../base/files/claimed-folder.js";
import { enableChildAccounting, homeOf, residenceIn, restoreHome } from "./delegation.js";
import { evacuateAndRemove } from "./evacuate.js";
import { type Cgroup, type CgroupHost, readWords } from "./host.js";
import { MEMORY_FILES } from "./memory-files.js";
import { deepestFirst, processesBeneath, writeControl } from "./subtree.js";

export const RUN_PREFIX = "jobgauge-run-";

function removeIfEmpty(dir: string): void {
  if (processesBeneath(dir).length === 0) for (const each of deepestFirst(dir)) rmdirSync(each);
}

/** A cgroup of our own making, directly beneath the one that this process was started in. */
export class ChildCgroup {
  readonly counters: NativeCgroup;
  readonly #claims: Claim[] = [];
  readonly #home: string;

  /**
   * Throws SCOPE_UNAVAILABLE, having changed nothing, if there are no rights to make one.
   * On v2, `own` may hold only `ownerPid` and its descendants.
   */
  constructor(host: CgroupHost, own: Cgroup, ownerPid: number) {
    const name = uniqueName(RUN_PREFIX);
    this.#home = homeOf(own.memory.dir);
    this.counters = { version: own.version, memoryDir: join(this.#home, name), cpuDir: null, owned: true };
    try {
      // Old kernels can be set up so that a child escapes its parent's limit.
      if (readWords(join(this.#home, "memory.use_hierarchy"))[0] === "0")
        throw new Error("memory.use_hierarchy is off");
      this.#make(this.#home, name);
      if (own.version === 2) enableChildAccounting(this.#home, host.procDir, ownerPid);
    } catch (cause) {
      for (const claim of this.#claims) {
        rmdirSync(claim.path);
        claim.release();
      }
      throw new JobgaugeError("SCOPE_UNAVAILABLE", `cannot make a cgroup in ${this.#home}: ${reasonOf(cause)}`, {
        cause,
      });
    }

    if (own.version === 2 || own.cpu?.dir === own.memory.dir) {
      this.counters.cpuDir = this.counters.memoryDir;
    } else if (own.cpu && host.cpu?.version === 1) {
      try {
        this.counters.cpuDir = this.#make(own.cpu.dir, name);
      } catch {
        // We have rights over memory alone. The caller can get CPU time from the process tree.
      }
    }
  }

  #make(parent: string, name: string): string {
    sweepAbandoned(parent, RUN_PREFIX, removeIfEmpty);
    const claim = claimNewFolder(join(parent, name), 0o755);
    this.#claims.push(claim);
    return claim.path;
  }

  /** The cgroup has one folder in each hierarchy. */
  get dirs(): string[] {
    return this.#claims.map((claim) => claim.path);
  }

  /** The files that a process with one thread writes 0 to, to move itself here. */
  get joinFiles(): string[] {
    return this.dirs.map((dir) => join(dir, this.counters.version === 1 ? "tasks" : "cgroup.procs"));
  }

  /** Swap is covered too, since a job that swaps is over its limit all the same. */
  limitMemory(bytes: number): void {
    const { version, memoryDir } = this.counters;
    writeControl(memoryDir, MEMORY_FILES[version].limit, bytes);
    const swapFile = version === 1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
    if (existsSync(join(memoryDir, swapFile))) writeControl(memoryDir, swapFile, version === 1 ? bytes : 0);
  }

  /** Processes that are still here live on, in the cgroup where they would have been without us. */
  async remove(): Promise<void> {
    const claims = this.#claims.splice(0);
    try {
      await Promise.all(claims.map((claim) => evacuateAndRemove(claim.path, () => residenceIn(dirname(claim.path)))));
      if (this.counters.version === 2) restoreHome(this.#home);
    } finally {
      for (const claim of claims) claim.release();
    }
  }
}
