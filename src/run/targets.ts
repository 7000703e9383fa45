// The parts that the targets of `run` and of `watch` are both made of.
import type { NativeCgroup } from "../native/types.js";
import type { Source } from "../sampling/summary.js";
import type { Cgroup } from "../systems/cgroup/host.js";

export const TREE_SOURCE: Source = { kind: "proc", scope: "tree" };

export const TREE_NOTE = "A process tree does not show file cache, unmapped tmpfs files, limits or OOM kills.";

export function cgroupSource(version: 1 | 2, scope: Source["scope"]): Source {
  return { kind: `cgroup-v${version}`, scope };
}

/** Someone else's cgroup, which is read and never written. */
export function readOnlyCounters({ version, memory, cpu }: Cgroup): NativeCgroup {
  return { version, memoryDir: memory.dir, cpuDir: cpu?.dir ?? null, owned: false };
}
