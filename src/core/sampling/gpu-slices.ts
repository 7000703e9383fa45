// The GPUs of a slice of a run, for its chart.
import type { SampleBatch } from "../../base/addon/batch-types.js";
import { roundToMicrosecond } from "./span.js";

/** The most memory within the slice. The two times count from the start of the run. */
export type GpuSlice = [uuid: string, bytes: number, busySeconds: number, toldSeconds: number];

export function joinedGpus(first: GpuSlice[] = [], second: GpuSlice[] = []): GpuSlice[] {
  const before = new Map(first.map(([uuid, bytes]) => [uuid, bytes]));
  return second.map(([uuid, bytes, ...times]) => [uuid, Math.max(bytes, before.get(uuid) ?? 0), ...times]);
}

export class GpuSlicer {
  readonly #highest = new Map<string, number>();

  /** A new peak is kept even if it had passed before the batch was taken. */
  next({ segments, latest }: Pick<SampleBatch, "segments" | "latest">): GpuSlice[] {
    const { seenSeconds = 0, each = [] } = latest.gpus ?? {};
    return each.map(({ uuid, memoryBytes, busySeconds, untoldSeconds }) => {
      const before = this.#highest.get(uuid) ?? 0;
      const peak = [...segments, latest].reduce(
        (most, { gpus }) => Math.max(most, gpus?.each.find((use) => use.uuid === uuid)?.peakMemoryBytes ?? 0),
        before,
      );
      this.#highest.set(uuid, peak);
      const bytes = peak > before ? peak : (memoryBytes ?? 0);
      return [
        uuid,
        bytes,
        roundToMicrosecond(busySeconds),
        roundToMicrosecond(Math.max(seenSeconds - untoldSeconds, 0)),
      ];
    });
  }
}
