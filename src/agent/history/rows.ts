// A row of an index: what a listing, a ranking and retention need to know of one job on one node. It is a JSON array
// in ASCII, with the values in the order of `FIELDS`. A later version may add values at the end.
//
//   ["42",1769851800123,3600.5,1000,"alice","slurm","align","lab","40",2,null,null,null,"completed",7200,0,2,...]
//
// The line break comes before each row, so that a write that was cut short spoils no later row.
import { MiB } from "../../base/units.js";
import { cpuSeconds, roundToMicrosecond, runningSeconds } from "../../core/sampling/span.js";
import type { JobDetails, Summary } from "../../core/sampling/summary.js";
import { dayOf, stemOf } from "./layout.js";

export const MOST_NAME_LENGTH = 256;

export interface Row extends JobDetails {
  id: string;
  startMs: number;
  wallSeconds: number;
  uid: number | null;
  user: string | null;
  scheduler: string;
  heterogeneousId: string | null;
  heterogeneousOffset: number | null;
  sluid: string | null;
  /** The part of the wall time in which the job was suspended, or frozen by the guard. */
  pausedSeconds: number;
  cpus: number | null;
  cpuSeconds: number | null;
  requestedBytes: number | null;
  peakNeededBytes: number;
  oomKills: number | null;
  /** Whether the agent missed the job's end, or a long stretch of it. */
  partial: boolean;
  /** Whether the kernel's watermark shows that the job may have needed more than was seen. */
  peakInDoubt: boolean;
  /** The size of the job's summary and recording when they were filed. */
  storedBytes: number;
  /** These are sums over the GPUs whose busy time is known, and null if there is none. An older row lacks them. */
  gpuSeconds: number | null;
  idleGpuSeconds: number | null;
}

const FIELDS = Object.entries({
  id: "string",
  startMs: "number",
  wallSeconds: "number",
  uid: "number?",
  user: "string?",
  scheduler: "string",
  name: "string?",
  account: "string?",
  arrayId: "string?",
  arrayIndex: "number?",
  heterogeneousId: "string?",
  heterogeneousOffset: "number?",
  sluid: "string?",
  state: "string?",
  timeLimitSeconds: "number?",
  pausedSeconds: "number",
  cpus: "number?",
  cpuSeconds: "number?",
  requestedBytes: "number?",
  peakNeededBytes: "number",
  oomKills: "number?",
  partial: "boolean",
  peakInDoubt: "boolean",
  storedBytes: "number",
  gpuSeconds: "number?",
  idleGpuSeconds: "number?",
} satisfies Record<keyof Row, string>).map(([name, type]) => ({
  name,
  type: type.replace("?", ""),
  mayBeNull: type.endsWith("?"),
}));

/** Every decoded row starts as a copy of this, and so has one shape, which makes half a million of them quick. */
const BLANK: Record<string, unknown> = Object.fromEntries(FIELDS.map(({ name }) => [name, null]));

function isPeakInDoubt({ request, job, memory }: Summary): boolean {
  // The request of a job that did not complete is a guess whatever was seen of it.
  if (!(request.peakInDoubt ?? request.guess) || (job?.state ?? "completed") !== "completed") return false;
  return (memory.peakChargedBytes ?? 0) > memory.peakNeededBytes + 32 * MiB;
}

function gpuTimesOf(summary: Summary): Pick<Row, "gpuSeconds" | "idleGpuSeconds"> {
  const shares = (summary.gpus ?? []).flatMap(({ busyShare }) => busyShare ?? []);
  if (shares.length === 0) return { gpuSeconds: null, idleGpuSeconds: null };
  const seconds = Math.max(runningSeconds(summary), 0);
  const idle = shares.reduce((sum, share) => sum + Math.max(seconds - share * summary.wallSeconds, 0), 0);
  return { gpuSeconds: roundToMicrosecond(shares.length * seconds), idleGpuSeconds: roundToMicrosecond(idle) };
}

export function rowOf(id: string, summary: Summary, storedBytes: number, running = false): Row {
  const { job, wallSeconds, sampling } = summary;
  const clipped = (text: string | null | undefined): string | null => text?.slice(0, MOST_NAME_LENGTH) ?? null;
  return {
    id,
    startMs: Date.parse(summary.startedAt),
    wallSeconds,
    uid: job?.uid ?? null,
    user: clipped(job?.user),
    scheduler: job?.scheduler ?? "none",
    name: clipped(job?.name),
    account: clipped(job?.account),
    arrayId: clipped(job?.arrayId),
    arrayIndex: job?.arrayIndex ?? null,
    heterogeneousId: clipped(job?.heterogeneous?.id),
    heterogeneousOffset: job?.heterogeneous?.offset ?? null,
    sluid: clipped(job?.sluid),
    state: job?.state ?? null,
    timeLimitSeconds: job?.timeLimitSeconds ?? null,
    pausedSeconds: Math.min((job?.suspendedSeconds ?? 0) + (job?.loan?.frozenSeconds ?? 0), wallSeconds),
    cpus: summary.cpus,
    cpuSeconds: cpuSeconds(summary),
    requestedBytes: job?.requestedBytes ?? null,
    peakNeededBytes: summary.memory.peakNeededBytes,
    oomKills: summary.oom?.kills ?? null,
    partial: (!running && !summary.complete) || sampling.longestGapSeconds > Math.max(wallSeconds / 10, 1),
    peakInDoubt: !running && isPeakInDoubt(summary),
    storedBytes,
    ...gpuTimesOf(summary),
  };
}

export function endMsOfRow({ startMs, wallSeconds }: Row): number {
  return startMs + wallSeconds * 1000;
}

/** Gives the path of a finished job's two files within its host's folder, without the extension. */
export function placeOfRow(row: Row): string {
  return `${dayOf(endMsOfRow(row))}/${stemOf(row.id, new Date(row.startMs).toISOString())}`;
}

/** Spells a value as it is spelt in a row. */
export function inAscii(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function encodeRow(row: Row): string {
  return `\n${inAscii(FIELDS.map(({ name }) => Reflect.get(row, name)))}`;
}

/** Gives null for a line that is not a whole row. */
export function decodeRow(line: string): Row | null {
  let values: unknown;
  try {
    values = JSON.parse(line);
  } catch {
    return null;
  }
  if (!Array.isArray(values)) return null;
  const fields = { ...BLANK };
  let index = 0;
  for (const { name, type, mayBeNull } of FIELDS) {
    const value: unknown = values[index++] ?? null;
    if (value === null ? !mayBeNull : typeof value !== type) return null;
    fields[name] = value;
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the loop has checked each field.
  const row = fields as unknown as Row;
  const isDatable = row.startMs >= 0 && row.wallSeconds >= 0 && endMsOfRow(row) < Date.UTC(10_000, 0);
  return isDatable && !row.id.includes("/") ? row : null;
}
