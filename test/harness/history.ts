// State folders with made-up jobs, filed as an agent files them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { HostFolder } from "../../src/agent/history/host-folder.js";
import { HostIndex } from "../../src/agent/history/host-index.js";
import { rowOf } from "../../src/agent/history/rows.js";
import { type Job, NO_JOB_DETAILS, type Summary } from "../../src/core/sampling/summary.js";
import { MiB } from "./figures.js";
import { summaryOf } from "./summaries.js";

export const HOUR_MS = 3_600_000;

export interface MadeUpJob extends Partial<Job> {
  id: string;
  host?: string;
  endMs?: number;
  neededMiB?: number;
  kills?: number;
}

/** The job takes an hour, half of it in step 0, with one of its two CPUs busy. By default it asked for 1 GiB. */
export function madeUpSummary(given: MadeUpJob): Summary {
  const { host = "node01", endMs = Date.now() - HOUR_MS, neededMiB: mebibytes = 1, kills, ...rest } = given;
  const job = { scheduler: "slurm" as const, user: "alice", ...NO_JOB_DETAILS, uid: 1000, requestedBytes: 1024 * MiB };
  const steps = [
    { mebibytes, endSeconds: 1, mark: "begin step batch" },
    { mebibytes, endSeconds: 1800, mark: "begin step 0" },
    { mebibytes, kills, endSeconds: 3600 },
  ];
  const startedAt = new Date(endMs - HOUR_MS).toISOString();
  const summary = summaryOf(steps, { host, startedAt, job: { ...job, ...rest } });
  return { ...summary, cpu: { userSeconds: 3000, systemSeconds: 600 } };
}

/** Each job counts as 1,000 bytes. */
export async function fileJobs(stateDir: string, jobs: MadeUpJob[]): Promise<void> {
  for (const job of jobs) {
    const summary = madeUpSummary(job);
    const folder = new HostFolder(stateDir, summary.host);
    const recording = join(folder.dir, "running", "made-up");
    writeFileSync(recording, "");
    await new HostIndex(folder.dir).file(rowOf(job.id, summary, 1000), Buffer.from(JSON.stringify(summary)), recording);
    folder.release();
  }
}
