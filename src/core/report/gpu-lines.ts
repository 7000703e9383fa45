// What the table and the page say of each GPU.
import { abbreviated } from "../../base/printable.js";
import { formatBytes, formatJoules, formatPercent } from "../../base/units.js";
import type { Figures, Gpu } from "../sampling/summary.js";

/** A target's GPUs are numbered among themselves. */
export function labelOfGpu(index: number, count: number): string {
  return count > 1 ? `gpu ${index}` : "gpu";
}

function describeGpu({ name, peakMemoryBytes, totalMemoryBytes, busyShare, joules, used, shared }: Gpu): string {
  const total = totalMemoryBytes === null ? "" : ` of ${formatBytes(totalMemoryBytes)}`;
  const use = [
    peakMemoryBytes === null ? "memory unavailable" : `peak ${formatBytes(peakMemoryBytes)}${total}`,
    busyShare === null ? "busy time unavailable" : `busy ${formatPercent(busyShare)} of the time`,
  ];
  const parts = [...(used === false ? ["not seen in use"] : use), ...(joules === null ? [] : [formatJoules(joules)])];
  return `${parts.join(", ")} (${abbreviated(name, 48)}${shared ? ", shared with other processes" : ""})`;
}

export function gpuFacts({ gpus }: Figures): [label: string, text: string][] {
  return (gpus ?? []).map((gpu, index, all) => [labelOfGpu(index, all.length), describeGpu(gpu)]);
}
