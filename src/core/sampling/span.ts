import type { Channels, Segment, Totals } from "../../base/addon/batch-types.js";
import type { GpuUses } from "../../base/addon/gpu-types.js";
import { FIGURES } from "../figures/index.js";
import { addDescribed } from "../figures/values.js";
import { energyBetween } from "./energy.js";
import { GpuSpan } from "./gpus.js";
import { memoryWaitOf } from "./shortage.js";
import type { BuiltInFigures, Figures, Summary } from "./summary.js";

/** An instant between two segments. */
export interface Boundary {
  seconds: number;
  totals: Totals | null;
  channels: Channels;
  gpus?: GpuUses | undefined;
}

export type Peaks = Pick<Segment, "peakNeededBytes" | "peakChargedBytes">;

export const WORKING_FILES = "memory.peakWorkingFileBytes";
const PEAKS = FIGURES.filter(({ fold }) => fold === "peak");

function difference(end: number | null | undefined, start: number | null | undefined): number | null {
  return end === null || end === undefined ? null : end - (start ?? 0);
}

/** Times are measured to the microsecond at best, and the rest is noise from subtraction. */
export function roundToMicrosecond(seconds: number): number {
  return Math.round(seconds * 1e6) / 1e6;
}

export function cpuBetween(start: Totals["cpu"] | undefined, end: Totals["cpu"]): Figures["cpu"] {
  if (!end) return { userSeconds: null, systemSeconds: null };
  const total = end.totalSeconds - (start?.totalSeconds ?? 0);
  const user = end.userSeconds - (start?.userSeconds ?? 0);
  const system = end.systemSeconds - (start?.systemSeconds ?? 0);
  const systemShare = system > 0 ? system / (user + system) : 0;
  return {
    userSeconds: roundToMicrosecond(total * (1 - systemShare)),
    systemSeconds: roundToMicrosecond(total * systemShare),
  };
}

export function cpuSeconds({ cpu }: Figures): number | null {
  return cpu.userSeconds === null || cpu.systemSeconds === null ? null : cpu.userSeconds + cpu.systemSeconds;
}

/** Gives the wall time in which the job was allowed to run, which is the basis of CPU efficiency. */
export function runningSeconds({ wallSeconds, suspendedSeconds, job }: Figures & Pick<Summary, "job">): number {
  return wallSeconds - Math.max(suspendedSeconds ?? job?.suspendedSeconds ?? 0, job?.loan?.frozenSeconds ?? 0);
}

/** Gathers a run of segments into figures. */
export class Span {
  readonly start: Boundary;
  #last: Segment;
  #startNeededBytes: number;
  #peakNeededBytes = 0;
  #peakChargedBytes = 0;
  #chargedAtMostBytes = 0;
  #overheadBytes = 0;
  readonly #channelPeaks: Channels = {};
  readonly #gpus: GpuSpan;
  #firstKill: { phase: string | null; limitBytes: number | null } | null = null;

  /** `innermost` is the name of the phase that began last among those open during the segment. */
  constructor(start: Boundary, first: Segment, innermost: string | null) {
    this.start = start;
    this.#gpus = new GpuSpan(start.gpus);
    this.#last = first;
    this.#startNeededBytes = first.startNeededBytes;
    this.add(first, innermost);
  }

  add(segment: Segment, innermost: string | null): void {
    // An agent that has been restarted estimates afresh, and the earlier one's last word stands.
    if ((segment.channels.estimatedTouchedBytes ?? 0) < (this.#last.channels.estimatedTouchedBytes ?? 0))
      this.#channelPeaks[WORKING_FILES] = this.workingFileBytes() ?? 0;
    this.#last = segment;
    this.raise(segment);
    this.#gpus.add(segment.gpus);
    this.#chargedAtMostBytes = Math.max(this.#chargedAtMostBytes, segment.chargedAtMostBytes ?? Infinity);
    this.#overheadBytes = Math.max(this.#overheadBytes, segment.overheadBytes);
    for (const { name } of PEAKS) {
      const peak = segment.channels[name];
      if (peak !== undefined) this.#channelPeaks[name] = Math.max(this.#channelPeaks[name] ?? 0, peak);
    }
    if ((segment.totals.oomKills ?? 0) > (this.start.totals?.oomKills ?? 0)) {
      this.#firstKill ??= { phase: innermost, limitBytes: segment.oomLimitBytes };
    }
  }

  raise({ peakNeededBytes, peakChargedBytes }: Peaks): void {
    this.#peakNeededBytes = Math.max(this.#peakNeededBytes, peakNeededBytes);
    this.#peakChargedBytes = Math.max(this.#peakChargedBytes, peakChargedBytes ?? 0);
  }

  /** A tree sees the last moments of a child only if its parent waits for it. */
  #lacksMuchCpu(): boolean {
    const { totals, channels } = this.#last;
    const unseen = difference(channels.unseenCpuSeconds, this.start.channels.unseenCpuSeconds) ?? 0;
    const seen = difference(totals.cpu?.totalSeconds, this.start.totals?.cpu?.totalSeconds) ?? 0;
    return unseen > Math.max(seen / 10, 0.25);
  }

  /**
   * Files that are each open only for a moment are estimated for the whole run so far. A later span has as much of
   * them as it can have touched.
   */
  workingFileBytes(): number | null {
    const peak = this.#channelPeaks[WORKING_FILES] ?? null;
    const { estimatedWorkingFileBytes: estimate = 0, estimatedTouchedBytes: touchedByEnd = 0 } = this.#last.channels;
    const touchedBefore = this.start.channels.estimatedTouchedBytes;
    const touched = touchedBefore === undefined ? Infinity : Math.max(touchedByEnd - touchedBefore, 0);
    return estimate > (peak ?? 0) ? Math.min(estimate, (peak ?? 0) + touched) : peak;
  }

  figures(): Figures {
    const { endSeconds, totals, channels, limitBytes, peakChargedBytes } = this.#last;
    const before = this.start.totals;
    const inCgroup = peakChargedBytes !== null;
    const kills = difference(totals.oomKills, before?.oomKills);
    const figures: BuiltInFigures = {
      wallSeconds: roundToMicrosecond(endSeconds - this.start.seconds),
      cpu: cpuBetween(before?.cpu, this.#lacksMuchCpu() ? null : totals.cpu),
      memory: {
        peakNeededBytes: this.#peakNeededBytes,
        peakChargedBytes: inCgroup ? this.#peakChargedBytes : null,
        chargedExact: inCgroup && this.#peakChargedBytes >= this.#chargedAtMostBytes,
        startNeededBytes: this.#startNeededBytes,
        overheadBytes: this.#overheadBytes,
        limited: inCgroup ? limitBytes !== null : null,
        limitBytes,
      },
      energy: energyBetween(endSeconds - this.start.seconds, before?.energy, totals.energy),
      gpus: this.#gpus.figures(endSeconds - this.start.seconds),
      oom: kills === null ? null : { kills, phase: null, limitBytes: null, ...this.#firstKill },
    };
    addDescribed(figures, ({ name, fold }) =>
      fold === "peak" ? (this.#channelPeaks[name] ?? null) : difference(channels[name], this.start.channels[name]),
    );
    figures.memory.peakWorkingFileBytes = this.workingFileBytes();
    figures.waits.memorySeconds = memoryWaitOf(figures);
    return figures;
  }
}
