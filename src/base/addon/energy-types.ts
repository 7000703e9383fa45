// A node's energy counters, and what they have shown.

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
