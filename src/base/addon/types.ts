// The addon's interface. native/addon/ is its other half, and checks no arguments.
import type { GpuUses, NativeGpus } from "./gpu-types.js";
import type { Freezer, NativeGuard } from "./guard-types.js";

export interface NativeCgroup {
  version: 1 | 2;
  memoryDir: string;
  cpuDir: string | null;
  /** Whether jobgauge made the cgroup. Only then is its watermark reset. */
  owned: boolean;
}

export interface NativeTree {
  procDir: string;
  rootPid: number;
  /** The launcher itself is not counted, though what it reaps is. */
  rootIsLauncher: boolean;
  excludedPids: number[];
}

/** What to take out of needed memory and CPU time, because it is ours. */
export type NativeOverhead = { of: "process"; helperPids: number[] } | { of: "thread" };

/**
 * Makes a watch adaptive, for a cgroup that is one of many. Its times and totals count from when the cgroup was made,
 * and it is read as often as it calls for, within the sampler's budget.
 */
export interface Lifetime {
  ageSeconds: number;
  recentWindowSeconds: number;
  /** The kills and the peaks below are those that an earlier watch of the cgroup saw. */
  oomKills: number;
  peakNeededBytes: number;
  peakChargedBytes: number;
  channelPeaks?: Channels;
}

/** How the readings of a channel become a figure. native/core/probe.hpp has the contract. */
export type Fold = "counter" | "peak";

/** Picks a number out of a cgroup's file, and multiplies it by `scale`. */
export interface CgroupField {
  /** The first word of the line. */
  line: string;
  /** The word before the "=". */
  key: string;
  scale: number;
}

/** The values that a target's reader works out itself. Not every kind of reader has each. */
export type ReaderValue =
  | "majorFaults"
  | "readBytes"
  | "writeBytes"
  | "workingFileBytes"
  | "othersBytes"
  | "suspendedSeconds"
  | "cpuWaitSeconds"
  | "ioWaitSeconds"
  | "queuedSeconds"
  | "hostCpus"
  | "truncated"
  | "remoteLaunchers"
  | "unseenSharedBytes"
  | "unseenCpuSeconds"
  | `unsized${"Jvm" | "Node" | "Dotnet"}Bytes`;

/**
 * A probe reads fields of the cgroup's file at `path`. One with no path passes on values of the target's reader. A
 * counter can have both, and native/core/own_counters.hpp says when the value then stands in.
 */
export interface NativeProbe {
  path?: string;
  channels: ({ name: string; fold: Fold } & (
    | (CgroupField & { value?: ReaderValue | undefined })
    | { value: ReaderValue }
  ))[];
}

/** The values of channels by their names. A channel that could not be read is absent. */
export type Channels = Record<string, number>;

export interface EnergyCounter {
  kind: "pm_counters" | "rapl";
  path: string;
  joulesPerCount: number;
  /** The count at which the counter starts again from 0, or 0 if it never does. */
  wrapsAt: number;
  /** A file whose number changes when the counter is reset. */
  epochPath: string | null;
}

/** A node's sources of energy figures, but for its GPUs. No two of them count the same joule. */
export interface NativeMeter {
  counters: EnergyCounter[];
}

/** What one kind of counter has shown. */
export interface EnergyTotal {
  kind: string;
  /** The target's part, and the whole node's. */
  joules: number;
  nodeJoules: number;
  /** For how long some counter of this kind was not heard from. */
  missedSeconds: number;
}

export interface NativeAccount {
  /** A sampler has one meter, which the first such target describes. */
  meter: NativeMeter;
  /** Targets with a weight share the node's energy by it. One without gets the whole. */
  weight: number | null;
  earlier: EnergyTotal[];
}

export interface CpuBudget {
  /** The share of one core, averaged over ten seconds. */
  share: number;
  /** If this is false, only the sampling thread's time counts. */
  coversProcess: boolean;
  /** The CPU clock of a thread that does not count. */
  exemptClock?: number | undefined;
}

/** The command whose figures are wanted, out of those of the cgroup that it shares. */
export interface NativeCommand {
  tree: NativeTree;
  /** The start of a variable that the command's tasks have in their environment, and of one that all tasks have. */
  ourTasksHave: string;
  allTasksHave: string | undefined;
}

/** Given both a cgroup and a tree, the tree supplies only CPU time. */
export type NativeTarget = ({ cgroup: NativeCgroup; tree?: NativeTree } | { cgroup?: never; tree: NativeTree }) & {
  overhead?: NativeOverhead;
  command?: NativeCommand;
  /** The processes that have started a measured command, and are none of its programs. */
  launcher?: { pid: number; witnessPid: number };
  /** Whether this process is part of the target's job, so that it is stopped whenever that is suspended. */
  isSuspendedWithUs?: boolean;
  /** Whether to rest between readings while memory is still. It is not for a target with a `lifetime`. */
  mayRest?: boolean;
  /** Whether nobody is waiting for samples, so that a batch is due only when it has news. */
  isPatient?: boolean;
  lifetime?: Lifetime;
  energy?: NativeAccount | undefined;
  gpus?: NativeGpus | undefined;
};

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

/** One sampling thread. A failed system call throws an Error that has an `errno`. */
export interface NativeSampler {
  /** Takes the first reading, and returns the watch's id. */
  start(target: NativeTarget, intervalSeconds: number, probes: NativeProbe[]): number;
  /** Takes marks from a socket until the watch is removed. `launcherPid` may finish the watch; 0 is nobody. */
  listen(id: number, path: string, launcherPid: number): void;
  /** Returns whether the mark was taken. */
  mark(id: number, kind: MarkKind, name: string): boolean;
  /**
   * The watches whose batches should be taken now. Of those with a `Lifetime`, it gives all with an event or a
   * mark, and at most so many that have only a new peak, or only routine samples.
   */
  due(mostPeaks: number, mostRoutine: number): number[];
  take(id: number): SampleBatch;
  /** This and `reweigh` are only for a watch with a `Lifetime`. */
  gauges(id: number, readNow: boolean): Gauges;
  reweigh(id: number, weight: number): void;
  /** Does what `given` of `NativeGpus` does, for GPUs that become known after the start. */
  giveGpus(id: number, given: string[]): void;
  pin(cpus: number[]): void;
  /** How many times longer than wanted the budget makes the intervals at present. */
  stretch(): number;
  /** Takes the last reading, unless the watch has ended. */
  finish(id: number): void;
  status(id: number): WatchStatus;
  remove(id: number): void;
  close(): void;
}

export interface Addon {
  /** `onEvent` asks for batches to be taken now. It does not keep the process alive. */
  Sampler: new (
    onEvent: () => void,
    budget?: CpuBudget,
  ) => NativeSampler;
  /** `onNews` asks for the changes of status to be taken. The pool starts empty. */
  Guard: new (
    onNews: () => void,
    isDryRun: boolean,
  ) => NativeGuard;
  /** Does nothing unless its marker is there. */
  thaw(freezer: Freezer): void;
  /** Takes an exclusive `flock` that does not wait. Returns false if someone else holds it. */
  tryLock(fd: number): boolean;
  /** This and `shedFilePages` are described in native/addon/own_process.hpp. */
  outliveJob(): void;
  shedFilePages(): void;
  /** Calls `_exit`, because `process.exit` would wait for a thread that is stuck in a write. */
  exitNow(status: number): never;
  /** Calls `isatty`, without the 5 ms that node:tty takes to load. */
  isTerminal(fd: number): boolean;
  /** This and the next two are described in native/core/history/job_file.hpp. A uid of 0 is nobody. */
  appendRecording(appending: {
    recording: string;
    earlierName: string;
    offset: number;
    bytes: Buffer;
    readerUid: number;
  }): Promise<void>;
  fileJob(filing: {
    recording: string;
    destination: string;
    summary: Buffer;
    syncs: boolean;
    ownerUid: number;
    row: string;
    index: string;
    ownerIndex: string;
  }): Promise<void>;
  writeShared(path: string, text: string, ownerUid: number): Promise<void>;
  userId(name: string): number | null;
  userName(uid: number): string | null;
}
