// What to say of a job's GPUs, and how many to ask for.
import { abbreviated } from "../../base/printable.js";
import { countOf, formatBytes, formatPercent, GiB } from "../../base/units.js";
import { runningSeconds } from "../sampling/span.js";
import type { Figures, Gpu, Phase, Request, Summary } from "../sampling/summary.js";

type Run = Figures & Pick<Summary, "job">;

/** GPUs are read a few times a second at best, so a shorter run can have used one unseen. */
const SHORTEST_SECONDS = 2;
const NEARLY_FULL = 0.9;
const IDLE = 0.02;
const MOSTLY_IDLE = 0.1;
/** A phase is worth a finding from this share of the run. */
const LONG_PHASE = 0.1;
const MEMORY_MARGIN = 0.1;

/** Other processes on a GPU of the job may be its own work, as in a container that a daemon started for it. */
function wasNeverUsed({ used, shared, idleSeconds }: Gpu, run: Run): boolean {
  const seconds = runningSeconds(run);
  return used === false && !shared && seconds >= SHORTEST_SECONDS && (idleSeconds ?? 0) >= 0.8 * seconds;
}

function fullnessOf({ peakMemoryBytes, totalMemoryBytes }: Gpu): number {
  return (peakMemoryBytes ?? 0) / (totalMemoryBytes || Infinity);
}

export function meanBusyShare(gpus: Gpu[]): number | null {
  if (gpus.some(({ busyShare }) => busyShare === null)) return null;
  return gpus.reduce((sum, { busyShare }) => sum + (busyShare ?? 0) / gpus.length, 0);
}

export function peakGpuBytes(gpus: Gpu[]): number | null {
  if (gpus.some(({ peakMemoryBytes }) => peakMemoryBytes === null)) return null;
  return Math.max(0, ...gpus.map(({ peakMemoryBytes }) => peakMemoryBytes ?? 0));
}

/** Gives the name under which the GPUs were idle for longest, and that time. */
function idlestPhase(phases: Phase[]): [name: string, seconds: number] {
  const seconds = new Map<string, number>();
  for (const { name, gpus, wallSeconds } of phases) {
    if (gpus?.every(({ busyShare }) => (busyShare ?? 1) < IDLE))
      seconds.set(name, (seconds.get(name) ?? 0) + wallSeconds);
  }
  return [...seconds].reduce((a, b) => (b[1] > a[1] ? b : a), ["", 0]);
}

function idlenessOf(used: Gpu[], run: Run, phases: Phase[]): string | null {
  if (used.length === 0 || runningSeconds(run) < SHORTEST_SECONDS) return null;
  const subject = used.length > 1 ? "The GPUs were" : "The GPU was";
  const busy = meanBusyShare(used) ?? 1;
  const [name, seconds] = idlestPhase(phases);
  const share = Math.min(seconds / run.wallSeconds, 1);
  if (busy >= IDLE && share >= LONG_PHASE && seconds >= SHORTEST_SECONDS / 2) {
    return `${subject} idle in phase "${abbreviated(name, 48)}", which took ${formatPercent(share)} of the run.`;
  }
  return busy < MOSTLY_IDLE ? `${subject} busy for only ${formatPercent(busy)} of the run.` : null;
}

export function gpuFindingsOf(run: Run, phases: Phase[]): string[] {
  const gpus = run.gpus ?? [];
  const unused = gpus.filter((gpu) => wasNeverUsed(gpu, run)).length;
  const ofAll = unused < gpus.length ? `${unused} of ` : "";
  const fullest = Math.max(0, ...gpus.map(fullnessOf));
  const used = gpus.filter((gpu) => gpu.used);
  return [
    unused > 0 && `The job never used ${ofAll}its ${gpus.length > 1 ? countOf(gpus.length, "GPU") : "GPU"}.`,
    fullest >= NEARLY_FULL &&
      `A GPU was nearly full, at ${formatPercent(fullest)} of its memory. Some frameworks take that much whether they need it or not.`,
    idlenessOf(used, run, phases),
  ].filter((finding) => typeof finding === "string");
}

/** A GPU is given up only if the whole of a run that ended well shows that it was not used. */
export function suggestGpus(run: Run, isWhole: boolean): Pick<Request, "gpus" | "gpuMemoryBytes" | "reasons"> {
  const gpus = run.gpus ?? [];
  const had = Math.max(gpus.length, run.job?.gpuIds?.length ?? 0);
  if (had === 0) return { gpus: null, gpuMemoryBytes: null, reasons: [] };
  const kept = gpus.filter((gpu) => !isWhole || !wasNeverUsed(gpu, run));
  const count = had - (gpus.length - kept.length);
  const peakBytes = peakGpuBytes(kept);
  if (!peakBytes || !isWhole) return { gpus: count, gpuMemoryBytes: null, reasons: [] };
  const totalBytes = Math.max(...kept.map(({ totalMemoryBytes }) => totalMemoryBytes ?? Infinity));
  const gpuMemoryBytes = Math.min(Math.ceil((peakBytes * (1 + MEMORY_MARGIN)) / GiB) * GiB, totalBytes);
  const reason = `Ask for ${countOf(count, "GPU")}, of a kind that has at least ${formatBytes(gpuMemoryBytes)} of memory.`;
  return { gpus: count, gpuMemoryBytes, reasons: [reason] };
}
