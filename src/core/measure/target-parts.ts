// The parts that the targets of `run` and of `watch` are both made of.
import type { NativeCgroup } from "../../base/addon/types.js";
import type { Cgroup } from "../linux/cgroup/host.js";
import { findEnergySources } from "../linux/energy/sources.js";
import type { SamplingOptions, Target } from "../sampling/measurement.js";
import type { Source } from "../sampling/summary.js";

export const TREE_SOURCE: Source = { kind: "proc", scope: "tree" };

export const TREE_NOTE = "A process tree does not show file cache, unmapped tmpfs files, limits or OOM kills.";

export function cgroupSource(version: 1 | 2, scope: Source["scope"]): Source {
  return { kind: `cgroup-v${version}`, scope };
}

/** Someone else's cgroup, which is read and never written. */
export function readOnlyCounters({ version, memory, cpu }: Cgroup): NativeCgroup {
  return { version, memoryDir: memory.dir, cpuDir: cpu?.dir ?? null, owned: false };
}

/** Adds the energy of the whole node to a target, if that is wanted and can be read. */
export function withEnergy(target: Target, { energy = true }: SamplingOptions): Target {
  const meter = energy && findEnergySources(process.env).meter;
  return meter ? { ...target, native: { ...target.native, energy: { meter, weight: null, earlier: [] } } } : target;
}
