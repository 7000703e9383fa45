import { KiB } from "../../../base/units.js";
import type { GpuSlice } from "../../sampling/gpu-slices.js";
import type { Slice } from "../../sampling/slices.js";
import type { Summary } from "../../sampling/summary.js";
import { labelOfGpu } from "../gpu-lines.js";
import type { Layers } from "./chart-data.js";

/** Gives a curve of memory for each GPU, and one of busy time for each whose driver tells that. */
export function gpuLayersOf({ gpus }: Summary, slices: Slice[]): Pick<Layers, "gpuKiB" | "gpuBusy"> {
  const layers: ReturnType<typeof gpuLayersOf> = { gpuKiB: [], gpuBusy: [] };
  for (const [index, { uuid, peakMemoryBytes, busyShare }] of (gpus ?? []).entries()) {
    const label = labelOfGpu(index, gpus?.length ?? 0);
    const own = slices.map((slice): GpuSlice => slice.gpus?.find(([id]) => id === uuid) ?? [uuid, 0, 0, 0]);
    // A slice can be shorter than the time between two readings.
    let share = 0;
    const shares = own.map(([, , busy, told], at) => {
      const [, , busyBefore = busy, toldBefore = told] = own[at - 1] ?? [];
      if (told > toldBefore) share = Math.min(Math.max(busy - busyBefore, 0) / (told - toldBefore), 1);
      return Number(share.toFixed(3));
    });
    const values = own.map(([, bytes]) => Math.round(bytes / KiB));
    if (peakMemoryBytes !== null) layers.gpuKiB.push({ name: `${label} memory`, values });
    if (busyShare !== null) layers.gpuBusy.push({ name: `${label} busy`, values: shares });
  }
  return layers;
}
