/** What the page's script draws for one part. Memory is in KiB, and each value holds since the time before it. */
export interface ChartData {
  wallSeconds: number;
  seconds: number[];
  neededKiB: number[];
  chargedKiB: number[] | null;
  cpu: { seconds: number[]; busy: number[]; given: number | null } | null;
  limits: { label: string; KiB: number }[];
  phases: { id: number; name: string; start: number; end: number; lane: number }[];
  oomSeconds: number | null;
  layers?: Layers;
  /** The needed memory of several ranks, nodes or parts, which are drawn over each other. */
  overlays?: Overlay[];
}

export interface Curve {
  name: string;
  values: number[];
}

export interface Overlay {
  seconds: number[];
  KiB: Curve[];
}

/** What is known only for each slice of the run. A slice ends at the time of the same index. */
export interface Layers {
  seconds: number[];
  /** Each program's share of the needed memory, and of the busy CPUs. */
  memoryShares: Curve[];
  cpuShares: Curve[];
  workingFilesKiB: number[] | null;
  KiBPerSecond: Curve[];
  /** The share of the time that was spent waiting, for each cause. */
  waits: Curve[];
  gpuKiB: Curve[];
  gpuBusy: Curve[];
}
