// The parts that the targets of `run` and of `watch` are both made of.
import type { NativeCgroup } from "../../base/addon/target-types.js";
import type { Cgroup } from "../linux/cgroup/host.js";
import { findEnergySources } from "../linux/energy/sources.js";
import { findGpus } from "../linux/gpu/reader.js";
import type { SamplingOptions, Target } from "../sampling/measurement.js";
import type { Source } from "../sampling/summary.js";

/** NVIDIA's driver works out how busy a GPU is about this often. */
const GPU_PERIOD_MS = 200;

export const TREE_SOURCE: Source = { kind: "proc", scope: "tree" };

export const TREE_NOTE = "A process tree does not show file cache, unmapped tmpfs files, limits or OOM kills.";

export function cgroupSource(version: 1 | 2, scope: Source["scope"]): Source {
  return { kind: `cgroup-v${version}`, scope };
}

/** Someone else's cgroup, which is read and never written. */
export function readOnlyCounters({ version, memory, cpu }: Cgroup): NativeCgroup {
  return { version, memoryDir: memory.dir, cpuDir: cpu?.dir ?? null, owned: false };
}

/** Adds a target's GPUs and the energy of the whole node, where they are wanted and can be read. */
export function withHardware(target: Target, { energy = true, gpu = true }: SamplingOptions): Target {
  const native = { ...target.native };
  const meter = energy && findEnergySources(process.env).meter;
  if (meter) native.energy = { meter, weight: null, earlier: [] };
  const gpus = gpu && findGpus(process.env, { periodMs: GPU_PERIOD_MS, energy, billing: "node" });
  if (gpus) native.gpus = { ...gpus, given: target.job?.gpuIds ?? [] };
  return { ...target, native };
}
