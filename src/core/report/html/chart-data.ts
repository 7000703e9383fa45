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
}
