// How the agent reads the GPUs of a job.

import type { EnergyTotal } from "../../base/addon/energy-types.js";
import type { NativeGpus } from "../../base/addon/gpu-types.js";
import { findGpus } from "../../core/linux/gpu/reader.js";
import type { Job } from "../../core/sampling/summary.js";
import type { Leftover } from "../history/leftovers.js";
import type { AgentSettings } from "../settings.js";

const GPU_PERIOD_MS = 1000;

export function gpusOfNode({ gpu, energy }: AgentSettings): NativeGpus | undefined {
  return gpu ? findGpus(process.env, { periodMs: GPU_PERIOD_MS, energy, billing: "own" }) : undefined;
}

/** `energy` is what the job had used before, and `leftover` is what an earlier agent recorded of it. */
export function gpusOfJob(node: NativeGpus, job: Job, energy: EnergyTotal[], leftover?: Leftover): NativeGpus {
  const uses = leftover?.progress.segment.gpus;
  const whole = uses && leftover.replay.summarizer.phases.whole().gpus;
  const peakOf = (uuid: string): number | null => whole?.find((gpu) => gpu.uuid === uuid)?.peakMemoryBytes ?? null;
  return {
    ...node,
    given: job.gpuIds ?? [],
    earlier: uses && { ...uses, each: uses.each.map((use) => ({ ...use, peakMemoryBytes: peakOf(use.uuid) })) },
    earlierEnergy: energy.find(({ kind }) => kind === "nvidia"),
  };
}
