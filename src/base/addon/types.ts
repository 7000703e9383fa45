// The addon's interface. native/addon/ is its other half, and checks no arguments.
import type { Gauges, MarkKind, SampleBatch, WatchStatus } from "./batch-types.js";
import type { Freezer, NativeGuard } from "./guard-types.js";
import type { NativeProbe, NativeTarget } from "./target-types.js";

export interface CpuBudget {
  /** The share of one core, averaged over ten seconds. */
  share: number;
  /** If this is false, only the sampling thread's time counts. */
  coversProcess: boolean;
  /** The CPU clock of a thread that does not count. */
  exemptClock?: number | undefined;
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
