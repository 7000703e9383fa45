// The addon's interface for GPUs. native/addon/gpu.cpp is its other half.

/** What a target has done with one GPU. The times, the rounds and the energy count from the start of the watch. */
export interface GpuUse {
  uuid: string;
  name: string;
  totalMemoryBytes: number | null;
  /** What the target's processes held at the latest round, and the most within the segment. */
  memoryBytes: number | null;
  peakMemoryBytes: number | null;
  busySeconds: number;
  /** The time for which the driver did not tell how busy the target kept it. */
  untoldSeconds: number;
  /** The rounds in which it had processes of the target, and those in which it had any others. */
  usedRounds: number;
  sharedRounds: number;
  joules: number | null;
}

export interface GpuUses {
  /** The time for which the node's GPUs were being read. */
  seenSeconds: number;
  each: GpuUse[];
}

export interface NativeGpus {
  /** The command line of gpu-reader. A sampler runs one, which the first such target describes. */
  reader: string[];
  /** The GPUs that the scheduler gave to the target, by their UUIDs or by its own numbers. */
  given: string[];
  countsJoules: boolean;
  /** Which GPUs' energy is added to the target's: none, all of the node's, or its own. */
  billing: "none" | "node" | "own";
  /** What an earlier watch of the target saw. The peaks are those of the whole. */
  earlier?: GpuUses | undefined;
  earlierEnergy?: { joules: number; nodeJoules: number; missedSeconds: number } | undefined;
}
