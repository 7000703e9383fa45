// Merges the records of single nodes into jobs.
import type { JobDetails, Summary } from "../../core/sampling/summary.js";
import { spellId } from "./job-ids.js";
import { endMsOfRow, type Row } from "./rows.js";

/** How far the clocks of a cluster's nodes may differ. */
const SKEW_MS = 5000;
/** How far the recording of a quiet, running job may lag behind it. */
const STALE_MS = 600_000;

/** One job on one node. */
export interface NodeRecord {
  host: string;
  row: Row;
  /** A running job's summary is worked out from its recording. A finished job's is read only when it is wanted. */
  running: { recording: string; summary: Summary } | null;
}

/** A job over all its nodes. Memory is that of the node that needed most, and never a sum. */
export interface Overall extends JobDetails {
  /** The job's own id, and the one that its scheduler lists it under, such as 40_2. */
  id: string;
  listedId: string;
  user: string | null;
  running: boolean;
  wallSeconds: number;
  /** The part of the wall time in which the job was suspended, or frozen by the guard. */
  pausedSeconds: number;
  hostCount: number;
  cpuSeconds: number | null;
  /** What the job's CPUs could have done while it was not paused. */
  allocatedCpuSeconds: number | null;
  cpuEfficiency: number | null;
  /** The time of all its GPUs together, and the part of that in which it had no work on them. */
  gpuSeconds: number | null;
  idleGpuSeconds: number | null;
  requestedBytes: number | null;
  peakNeededBytes: number;
  /** The needed peak as a share of the request. */
  memoryEfficiency: number | null;
  oomKills: number | null;
  /** Whether the agent missed the job's end, or a long stretch of it. */
  partial: boolean;
  /** Whether the kernel's watermark shows that the job may have needed more than was seen. */
  peakInDoubt: boolean;
}

/** One run of a job. A job that is requeued has several. */
export interface JobRun {
  overall: Overall;
  startMs: number;
  /** The record of the node that ran out of memory, or else of the one that needed most. */
  leading: NodeRecord;
  records: NodeRecord[];
}

export function activeSecondsOf({ wallSeconds, pausedSeconds }: Row | Overall): number {
  return Math.max(wallSeconds - pausedSeconds, 0);
}

function runOf(records: NodeRecord[], nowMs: number): JobRun {
  const highest = (figure: (row: Row) => number): NodeRecord =>
    records.reduce((a, b) => (figure(b.row) > figure(a.row) ? b : a));
  const sum = (figure: (row: Row) => number | null): number | null =>
    records.reduce<number | null>((total, { row }) => {
      const value = figure(row);
      return total === null || value === null ? null : total + value;
    }, 0);
  const heaviest = highest((row) => row.peakNeededBytes);
  const { peakNeededBytes, requestedBytes } = heaviest.row;
  // Not every node may have heard from the scheduler.
  const told = highest(({ state, name }) => Number(state !== null) + Number(name !== null)).row;

  const running = records.some((record) => record.running);
  const { startMs } = highest((row) => -row.startMs).row;
  const endMs = running ? nowMs : endMsOfRow(highest(endMsOfRow).row);
  const used = sum((row) => row.cpuSeconds);
  const allocated = sum((row) => row.cpus && row.cpus * activeSecondsOf(row));
  const gpuSeconds = sum((row) => row.gpuSeconds ?? 0) || null;
  const overall = {
    id: heaviest.row.id,
    listedId: spellId(told),
    user: highest(({ uid, user }) => Number(Boolean(uid)) + Number(user !== null)).row.user,
    name: told.name,
    account: told.account,
    arrayId: told.arrayId,
    arrayIndex: told.arrayIndex,
    timeLimitSeconds: told.timeLimitSeconds,
    state: running ? null : told.state,
    running,
    wallSeconds: Math.max(Math.round(endMs - startMs), 0) / 1000,
    pausedSeconds: highest((row) => row.pausedSeconds).row.pausedSeconds,
    hostCount: records.length === 1 ? 1 : new Set(records.map(({ host }) => host)).size,
    cpuSeconds: used,
    allocatedCpuSeconds: allocated,
    cpuEfficiency: used !== null && allocated ? Math.min(used / allocated, 1) : null,
    gpuSeconds,
    idleGpuSeconds: gpuSeconds && sum((row) => row.idleGpuSeconds ?? 0),
    requestedBytes,
    peakNeededBytes,
    memoryEfficiency: requestedBytes ? peakNeededBytes / requestedBytes : null,
    oomKills: sum((row) => row.oomKills),
    partial: records.some(({ row }) => row.partial),
    peakInDoubt: records.some(({ row }) => row.peakInDoubt),
  };
  return { overall, startMs, leading: records.find(({ row }) => row.oomKills) ?? heaviest, records };
}

interface OpenRun {
  records: NodeRecord[];
  hosts: Set<string>;
  startMs: number;
  endMs: number;
}

/** An agent dates an end a little late, so on one host the next run can seem to begin just before it. */
function isAfter({ hosts, startMs, endMs }: OpenRun, { host, row }: NodeRecord): boolean {
  return row.startMs >= endMs + (hosts.has(host) ? -Math.min((endMs - startMs) / 2, SKEW_MS) : SKEW_MS);
}

/** Records of one id whose times overlap are one run. Of a record that is there twice, the later one counts. */
export function runsOf(records: NodeRecord[], nowMs: number): JobRun[] {
  if (records.length === 1) return [runOf(records, nowMs)];
  const unique = new Map(records.map((record) => [`${record.host}/${record.row.id}/${record.row.startMs}`, record]));
  const runs: NodeRecord[][] = [];
  const latest = new Map<string, OpenRun>();
  for (const record of [...unique.values()].toSorted((a, b) => a.row.startMs - b.row.startMs)) {
    const { host, running, row } = record;
    // Two hosts can each have a service of one name.
    const key = row.scheduler === "none" ? `${host}/${row.id}` : row.id;
    let run = latest.get(key);
    if (!run || isAfter(run, record)) {
      run = { records: [], hosts: new Set(), startMs: row.startMs, endMs: 0 };
      latest.set(key, run);
      runs.push(run.records);
    }
    run.records.push(record);
    run.hosts.add(host);
    run.endMs = Math.max(run.endMs, endMsOfRow(row) + (running ? STALE_MS : 0));
  }
  return runs.map((run) => runOf(run, nowMs));
}
