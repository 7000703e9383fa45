// Merges the records of single nodes into jobs, and ranks the users who ask for too much memory.
import { cpuSeconds } from "../../core/sampling/span.js";
import type { Summary } from "../../core/sampling/summary.js";
import type { NodeRecord } from "./catalog.js";
import { endMsOf } from "./layout.js";

/** How far the clocks of a cluster's nodes may differ. */
const SKEW_MS = 5000;
/** How far the recording of a quiet, running job may lag behind it. */
const STALE_MS = 600_000;

/** A job over all its nodes. Memory is that of the node that needed most, and never a sum. */
export interface Overall {
  id: string;
  user: string | null;
  running: boolean;
  startedAt: string;
  wallSeconds: number;
  hostCount: number;
  cpuSeconds: number | null;
  /** CPU time as a share of what the job's CPUs could have done. */
  cpuEfficiency: number | null;
  requestedBytes: number | null;
  peakNeededBytes: number;
  /** The needed peak as a share of the request. */
  memoryEfficiency: number | null;
  oomKills: number | null;
  /** Whether the agent missed enough of the job for the peak to be in doubt. */
  partial: boolean;
}

/** One run of a job. A job that is requeued has several. */
export interface JobRun {
  overall: Overall;
  /** The record of the node that ran out of memory, or else of the one that needed most. */
  leading: NodeRecord;
  records: NodeRecord[];
}

const startMsOf = ({ summary }: NodeRecord): number => Date.parse(summary.startedAt);

function sumOrNull(values: (number | null)[]): number | null {
  return values.reduce((sum, value) => (sum === null || value === null ? null : sum + value), 0);
}

function isPartial({ running, summary: { complete, sampling, wallSeconds } }: NodeRecord): boolean {
  return (!running && !complete) || sampling.longestGapSeconds > Math.max(wallSeconds / 10, 1);
}

function runOf(records: NodeRecord[], nowMs: number): JobRun {
  const highest = (figure: (summary: Summary) => number): NodeRecord =>
    records.reduce((a, b) => (figure(b.summary) > figure(a.summary) ? b : a));
  const heaviest = highest(({ memory }) => memory.peakNeededBytes);
  const killed = records.find(({ summary }) => summary.oom?.kills);
  const { peakNeededBytes } = heaviest.summary.memory;
  const requestedBytes = heaviest.summary.job?.requestedBytes ?? null;

  const running = records.some((record) => record.running);
  const startMs = Math.min(...records.map(startMsOf));
  const endMs = running ? nowMs : endMsOf(highest(endMsOf).summary);
  const used = sumOrNull(records.map(({ summary }) => cpuSeconds(summary)));
  const given = sumOrNull(records.map(({ summary: { cpus, wallSeconds } }) => cpus && cpus * wallSeconds));
  const overall = {
    id: heaviest.id,
    user: records.find(({ user }) => user !== null && user !== "root")?.user ?? heaviest.user,
    running,
    startedAt: new Date(startMs).toISOString(),
    wallSeconds: Math.max(Math.round(endMs - startMs), 0) / 1000,
    hostCount: new Set(records.map(({ host }) => host)).size,
    cpuSeconds: used,
    cpuEfficiency: used !== null && given ? Math.min(used / given, 1) : null,
    requestedBytes,
    peakNeededBytes,
    memoryEfficiency: requestedBytes ? peakNeededBytes / requestedBytes : null,
    oomKills: sumOrNull(records.map(({ summary }) => summary.oom?.kills ?? null)),
    partial: records.some(isPartial),
  };
  return { overall, leading: killed ?? heaviest, records };
}

/** Records of one id whose times overlap are one run. The runs come in the order in which they began. */
export function runsOf(records: NodeRecord[], nowMs: number): JobRun[] {
  const runs: NodeRecord[][] = [];
  const latest = new Map<string, { records: NodeRecord[]; endMs: number }>();
  for (const record of records.toSorted((a, b) => startMsOf(a) - startMsOf(b))) {
    const { id, host, running, summary } = record;
    // Two hosts can each have a service of one name.
    const key = summary.job?.scheduler === "none" ? `${host}/${id}` : id;
    let run = latest.get(key);
    const skewMs = run?.records.some((other) => other.host === host) ? 0 : SKEW_MS;
    if (!run || startMsOf(record) >= run.endMs + skewMs) {
      run = { records: [], endMs: 0 };
      latest.set(key, run);
      runs.push(run.records);
    }
    run.records.push(record);
    run.endMs = Math.max(run.endMs, endMsOf(summary) + (running ? STALE_MS : 0));
  }
  return runs.map((run) => runOf(run, nowMs));
}

export interface UserTally {
  user: string;
  jobs: number;
  /**
   * The request multiplied by the wall time, over all nodes. For the unneeded part, each job's peak is taken to be
   * needed throughout.
   */
  requestedByteSeconds: number;
  unneededByteSeconds: number;
}

/**
 * Ranks users by the memory that they asked for and did not need, most first. It leaves out jobs that are running,
 * partly seen, killed for memory or without a request.
 */
export function overRequesters(runs: JobRun[]): UserTally[] {
  const tallies = new Map<string, UserTally>();
  for (const { overall, records } of runs) {
    const { user, running, partial, oomKills, requestedBytes, peakNeededBytes } = overall;
    if (user === null || running || partial || oomKills || requestedBytes === null) continue;
    const tally = tallies.get(user) ?? { user, jobs: 0, requestedByteSeconds: 0, unneededByteSeconds: 0 };
    tally.jobs++;
    for (const { summary } of records) {
      const requested = summary.job?.requestedBytes ?? 0;
      tally.requestedByteSeconds += requested * summary.wallSeconds;
      // A request is the same for every node, so it cannot be less than the heaviest needs.
      tally.unneededByteSeconds += Math.max(requested - peakNeededBytes, 0) * summary.wallSeconds;
    }
    tallies.set(user, tally);
  }
  return [...tallies.values()].toSorted((a, b) => b.unneededByteSeconds - a.unneededByteSeconds);
}
