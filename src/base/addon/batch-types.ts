// What a watch hands over.
import type { EnergyTotal } from "./energy-types.js";
import type { GpuUses } from "./gpu-types.js";

/** The values of channels by their names. A channel that could not be read is absent. */
export type Channels = Record<string, number>;

export type MarkKind = "mark" | "begin" | "end";

/** The counters of a target, since the watch began. */
export interface Totals {
  /** `totalSeconds` is precise. The other two are counted in coarse ticks, and give only the split. */
  cpu: { totalSeconds: number; userSeconds: number; systemSeconds: number } | null;
  oomKills: number | null;
  energy?: EnergyTotal[];
}

/** The stretch of time between two marks. */
export interface Segment {
  endSeconds: number;
  startNeededBytes: number;
  peakNeededBytes: number;
  /** The true peak lies between this and `chargedAtMostBytes`, which is null where nothing bounds it. */
  peakChargedBytes: number | null;
  chargedAtMostBytes: number | null;
  overheadBytes: number;
  limitBytes: number | null;
  /** The limit that the latest OOM victim was up against. */
  oomLimitBytes: number | null;
  totals: Totals;
  /** Counters count from the start of the watch, and peaks are those of this segment. */
  channels: Channels;
  gpus?: GpuUses;
  /** The last segment is ended by no mark. */
  endedBy: { kind: MarkKind; name: string } | null;
}

/** A run of samples, as columns of equal length. */
export interface Samples {
  /** When each sample was taken, since the measurement began. */
  seconds: Float64Array;
  neededBytes: Float64Array;
  /** A process tree has no charged memory. */
  chargedBytes: Float64Array | null;
  /** CPU time since the measurement began. It moves about every 50 ms, and at each mark. */
  cpuSeconds: Float64Array | null;
}

export interface MemoryKinds {
  heapBytes: number;
  /** Shared memory, tmpfs files, and files that are locked in memory. */
  sharedBytes: number;
  kernelBytes: number;
  swappedBytes: number;
}

export interface ProcessSize {
  pid: number;
  name: string;
  residentBytes: number;
}

/** The first OOM kill or, until there is one, a step closer to the limit: from 90% of it, or sooner in a rush. */
export interface Incident {
  seconds: number;
  killed: boolean;
  limitBytes: number | null;
  /** The cgroup that has the limit, if it can be seen. */
  limitDir: string | null;
  kinds: MemoryKinds;
  /** The largest processes come first, as they were at `countedAtSeconds`. */
  processes: ProcessSize[];
  countedAtSeconds: number;
}

export interface SampleBatch {
  samples: Samples;
  segments: Segment[];
  /** The open segment up to the latest reading. Once the watch has ended, it is the last of the closed. */
  latest: Segment;
  incident: Incident | null;
  ended: boolean;
  breakdown: Breakdown;
}

/** A cgroup with a `Lifetime`, as it stands. */
export interface Gauges {
  neededBytes: number;
  /** The heap and shared memory are parts of what is needed. */
  heapBytes: number;
  sharedBytes: number;
  cacheBytes: number;
  chargedBytes: number;
  limitBytes: number | null;
  peakNeededBytes: number;
  peakHeapBytes: number;
  peakChargedBytes: number;
  /** Peaks within the recent window. The shared bytes are those of the instant at which most was needed. */
  recentNeededBytes: number;
  recentSharedBytes: number;
  recentChargedBytes: number;
  totals: Totals;
  /** Counters and peaks since the cgroup was made. */
  channels: Channels;
  gpus?: GpuUses;
  ticks: number;
  missed: number;
  longestGapSeconds: number;
}

/** What the processes of one name have used. */
export interface NativeProgram {
  name: string;
  processes: number;
  peakNeededBytes: number;
  /** What the program held when the whole target was at its peak. */
  atJobPeakBytes: number;
  /** The same for the peak since the last batch. */
  recentBytes: number;
  /** The time for which any of its processes was alive. */
  wallSeconds: number;
  cpuSeconds: number;
  readBytes: number;
  writeBytes: number;
}

/** One task of a parallel program. It has the name of its busiest process. */
export interface NativeRank extends NativeProgram {
  /** The step is null for a task that mpirun started. */
  step: number | null;
  rank: number;
}

/** What has been used so far, by program and by rank, in no order. */
export interface Breakdown {
  programs: NativeProgram[];
  ranks: NativeRank[];
}

export interface WatchStatus {
  startedAtMonotonicSeconds: number;
  ticks: number;
  missed: number;
  throttled: number;
  restedSeconds: number;
  longestGapSeconds: number;
  latenessP50Seconds: number | null;
  latenessP99Seconds: number | null;
  refusedMarks: number;
  /** Whether some of the target's cgroups or processes could not be followed. */
  truncated: boolean;
}
