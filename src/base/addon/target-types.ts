// What a watch is told about its target.
import type { Channels } from "./batch-types.js";
import type { NativeAccount } from "./energy-types.js";
import type { NativeGpus } from "./gpu-types.js";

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
export type Fold = "counter" | "peak" | "latest";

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
  | "estimatedWorkingFileBytes"
  | "estimatedTouchedBytes"
  | "estimatedCpus"
  | "othersBytes"
  | "suspendedSeconds"
  | "cpuWaitSeconds"
  | "ioWaitSeconds"
  | "queuedSeconds"
  | "hostCpus"
  | "hostBytes"
  | "askedPerCpuBytes"
  | "stepCpus"
  | "stepMemoryBytes"
  | "stepScale"
  | "scaledStepBytes"
  | "estimatedWorkers"
  | "truncated"
  | "remoteLaunchers"
  | "unseenSharedBytes"
  | "unseenCpuSeconds"
  | "largestResidentBytes"
  | "withOneMorePeakBytes"
  | "readInCallsBytes"
  | "lazyBytes"
  | "limitedAddressBytes"
  | "addressLimitBytes"
  | "dirtiedBytes"
  | "readOnceBytes"
  | "sizedJvmBytes"
  | "withFullJvmHeapsBytes"
  | "jvms"
  | "outsideJvmHeapsBytes"
  | `unsized${"Jvm" | "Node" | "Dotnet" | "Duckdb" | "Dask"}Bytes`;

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
  /** For a target that can be suspended while this process runs on: the folders of the top cgroups that can freeze it. */
  freezers?: { v1Dir: string | undefined; v2Dir: string | undefined };
  /** Whether to rest between readings while memory is still. It is not for a target with a `lifetime`. */
  mayRest?: boolean;
  /** Whether nobody is waiting for samples, so that a batch is due only when it has news. */
  isPatient?: boolean;
  lifetime?: Lifetime;
  energy?: NativeAccount | undefined;
  gpus?: NativeGpus | undefined;
};
