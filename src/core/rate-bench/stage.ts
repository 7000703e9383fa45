import type { NativeTarget } from "../../base/addon/target-types.js";
import type { ChildCgroup } from "../linux/cgroup/child.js";
import { moveProcesses } from "../linux/cgroup/subtree.js";
import { enclosingCgroup, isUnavailable, makeCommandCgroup, type Surroundings } from "../measure/scopes.js";
import { readOnlyCounters } from "../measure/target-parts.js";
import type { Scope } from "../sampling/summary.js";
import { Spiker } from "./spiker.js";

/** Real targets to sample, the first of which holds `spiker`. */
export interface Stage {
  scope: Scope;
  spiker: Spiker;
  targets: NativeTarget[];
  close(): Promise<void>;
}

/** Makes `count` cgroups if it may. Otherwise it watches its own job `count` times, or `count` processes. */
export async function buildStage(surroundings: Surroundings, count: number): Promise<Stage> {
  const spiker = await Spiker.start();
  const idlers: Spiker[] = [];
  const cgroups: ChildCgroup[] = [];
  const close = async (): Promise<void> => {
    await Promise.all([spiker, ...idlers].map((each) => each.close()));
    for (const cgroup of cgroups) await cgroup.remove();
  };

  const inOwnCgroups = (): NativeTarget[] => {
    while (cgroups.length < count) cgroups.push(makeCommandCgroup(surroundings, process.pid));
    for (const dir of cgroups[0]?.dirs ?? []) moveProcesses([spiker.pid], dir);
    return cgroups.map(({ counters }) => ({ cgroup: counters }));
  };
  const inJob = (): NativeTarget[] => {
    const cgroup = readOnlyCounters(enclosingCgroup(surroundings, "job"));
    return Array.from({ length: count }, () => ({ cgroup, overhead: { of: "process", helperPids: [] } }));
  };
  try {
    for (const [scope, open] of [
      ["command", inOwnCgroups],
      ["job", inJob],
    ] as const) {
      try {
        return { scope, spiker, targets: open(), close };
      } catch (error) {
        if (!isUnavailable(error) || cgroups.length > 0) throw error;
      }
    }
    while (idlers.length < count - 1) idlers.push(await Spiker.start());
    const { procDir } = surroundings.host;
    const targets = [spiker, ...idlers].map(({ pid }) => ({
      tree: { procDir, rootPid: pid, rootIsLauncher: false, excludedPids: [] },
    }));
    return { scope: "tree", spiker, targets, close };
  } catch (error) {
    await close();
    throw error;
  }
}
