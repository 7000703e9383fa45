// Whether a node may have GPUs, and how to read them. This runs at every start, so it only looks for files.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { NativeGpus } from "../../../base/addon/gpu-types.js";
import { gpuReaderPath } from "../../../base/package-files.js";
import { findPmCounters } from "../energy/pm-counters.js";
import { sysDirOf } from "../energy/sysfs.js";

export const NVIDIA_LIBRARY = "libnvidia-ml.so.1";

/** /dev/dxg is the GPU of Linux under Windows. */
function mayHaveNvidia(env: NodeJS.ProcessEnv): boolean {
  const libraries = env.LD_LIBRARY_PATH?.split(":").map((dir) => join(dir, NVIDIA_LIBRARY)) ?? [];
  const signs = ["/dev/nvidiactl", "/dev/dxg", join(sysDirOf(env), "module", "nvidia"), ...libraries];
  return signs.some((path) => existsSync(path));
}

/** The display adapter of a server has no render node. */
function hasRenderNode(env: NodeJS.ProcessEnv): boolean {
  const dir = join(sysDirOf(env), "class", "drm");
  try {
    return existsSync(dir) && readdirSync(dir).some((name) => name.startsWith("renderD"));
  } catch {
    return false;
  }
}

export interface GpuReading {
  /** With 0, the reader prints one round and ends. */
  periodMs: number;
  energy: boolean;
  billing: NativeGpus["billing"];
}

/** Gives nothing on a node that has no GPU. */
export function findGpus(env: NodeJS.ProcessEnv, { periodMs, energy, billing }: GpuReading): NativeGpus | undefined {
  const hasNvidia = mayHaveNvidia(env);
  if (!hasNvidia && !hasRenderNode(env)) return undefined;
  // A Cray's counter has the energy of its GPUs already.
  const isBilled = energy && hasNvidia && findPmCounters(sysDirOf(env)).counters.length === 0;
  return {
    reader: [gpuReaderPath, String(periodMs), energy ? "power" : "no-power", sysDirOf(env), "/proc"],
    given: [],
    countsJoules: energy,
    billing: isBilled ? billing : "none",
  };
}
