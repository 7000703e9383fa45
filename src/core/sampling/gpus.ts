// Turns a target's uses of GPUs into the figures of a stretch of time.

import type { Segment } from "../../base/addon/batch-types.js";
import type { GpuUse, GpuUses } from "../../base/addon/gpu-types.js";
import { formatPercent } from "../../base/units.js";
import type { Gpu, Job } from "./summary.js";

/** A driver can take this long to start, which is not worth a note. */
const START_SECONDS = 5;

const rounded = (value: number): number => Math.round(value * 1e3) / 1e3;

/** Gathers the GPUs of a run of segments. */
export class GpuSpan {
  readonly #start: GpuUses | undefined;
  #last: GpuUses | undefined;
  #peaks: Map<string, number> | undefined;

  constructor(start: GpuUses | undefined) {
    this.#start = start;
  }

  add(uses: GpuUses | undefined): void {
    this.#last = uses ?? this.#last;
    for (const { uuid, peakMemoryBytes } of uses?.each ?? []) {
      this.#peaks ??= new Map();
      if (peakMemoryBytes !== null) this.#peaks.set(uuid, Math.max(this.#peaks.get(uuid) ?? 0, peakMemoryBytes));
    }
  }

  figures(wallSeconds: number): Gpu[] | null {
    if (!this.#last) return null;
    const seenSeconds = this.#last.seenSeconds - (this.#start?.seenSeconds ?? 0);
    if (seenSeconds <= 0 && this.#last.each.length === 0) return null;
    return this.#last.each.map((use) => this.#figuresOf(use, seenSeconds, wallSeconds));
  }

  #figuresOf(use: GpuUse, seenSeconds: number, wallSeconds: number): Gpu {
    const { uuid, name, totalMemoryBytes } = use;
    const before = this.#start?.each.find((each) => each.uuid === uuid);
    const gain = (key: "busySeconds" | "untoldSeconds" | "usedRounds" | "sharedRounds" | "joules"): number =>
      Math.max((use[key] ?? 0) - (before?.[key] ?? 0), 0);
    const peakMemoryBytes = this.#peaks?.get(uuid) ?? null;
    const toldSeconds = seenSeconds - gain("untoldSeconds");
    const isTold = toldSeconds > wallSeconds / 2;
    const busyShare = Math.min(gain("busySeconds") / toldSeconds, 1);
    const happened = (rounds: number): boolean | null => rounds > 0 || (peakMemoryBytes === null ? null : false);
    return {
      uuid,
      name,
      peakMemoryBytes,
      totalMemoryBytes,
      busyShare: isTold ? rounded(busyShare) : null,
      idleSeconds: isTold ? rounded(Math.min(toldSeconds, wallSeconds) * (1 - busyShare)) : null,
      joules:
        use.joules === null || (seenSeconds < wallSeconds / 2 && wallSeconds > 1) ? null : rounded(gain("joules")),
      used: happened(gain("usedRounds")),
      shared: happened(gain("sharedRounds")),
    };
  }
}

/** Says so if a target has GPUs that could not be read for a good part of the time. */
export function notesOnGpus(latest: Segment | undefined, job: Job | null): string[] {
  if (!latest?.gpus || (latest.gpus.each.length === 0 && !job?.gpuIds)) return [];
  const { endSeconds, gpus } = latest;
  if (endSeconds - gpus.seenSeconds < Math.max(endSeconds / 10, START_SECONDS)) return [];
  if (gpus.seenSeconds === 0) return ['The GPUs could not be read. "jobgauge doctor" says why.'];
  return [`The GPUs were read for only ${formatPercent(gpus.seenSeconds / endSeconds)} of the time.`];
}
