import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { MiB } from "../support/units.js";
import { dayOf, isDay, parseRecordName } from "./layout.js";

/** Its owner can make a file as large as they like, and must not push everyone else's out that way. */
const MOST_COUNTED_BYTES = 32 * MiB;
/** Going a little further than needed saves going through a folder again for each new job. */
const SLACK = 0.9;

export interface Limits {
  maxAgeMs: number;
  maxBytes: number;
}

interface StoredJob {
  paths: string[];
  bytes: number;
  endedMs: number;
}

/** Oldest first. */
async function jobsIn(dir: string): Promise<StoredJob[]> {
  const jobs = new Map<string, StoredJob>();
  for (const name of await readdir(dir)) {
    const stem = parseRecordName(name)?.stem;
    const status = stem === undefined ? null : await lstat(join(dir, name)).catch(() => null);
    if (stem === undefined || !status) continue;
    const job = jobs.get(stem) ?? { paths: [], bytes: 0, endedMs: Infinity };
    job.paths.push(join(dir, name));
    job.bytes += Math.min(status.size, MOST_COUNTED_BYTES);
    job.endedMs = Math.min(job.endedMs, status.mtimeMs);
    jobs.set(stem, job);
  }
  return [...jobs.values()].toSorted((a, b) => a.endedMs - b.endedMs);
}

/** Keeps a host's finished jobs within their limits, by removing the oldest. It removes nothing but records. */
export class Retention {
  readonly #hostDir: string;
  readonly #limits: Limits;
  readonly #bytesByDay = new Map<string, number>();
  #unmeasured: string[] | undefined;

  constructor(hostDir: string, limits: Limits) {
    this.#hostDir = hostDir;
    this.#limits = limits;
  }

  get bytes(): number {
    return [...this.#bytesByDay.values()].reduce((sum, bytes) => sum + bytes, 0);
  }

  get isOverSize(): boolean {
    return this.bytes > this.#limits.maxBytes;
  }

  count(day: string, bytes: number): void {
    this.#bytesByDay.set(day, (this.#bytesByDay.get(day) ?? 0) + Math.min(bytes, MOST_COUNTED_BYTES));
  }

  /** Measures one day's folder of those from before the start, so that jobs need not wait for all. False when none is left. */
  async measureMore(): Promise<boolean> {
    this.#unmeasured ??= (await readdir(this.#hostDir)).filter(isDay);
    const day = this.#unmeasured.pop();
    if (day !== undefined) this.#measured(day, await jobsIn(join(this.#hostDir, day)));
    return day !== undefined;
  }

  async prune(nowMs: number): Promise<void> {
    const oldestKeptMs = Math.max(nowMs - this.#limits.maxAgeMs, 0);
    let excess = this.isOverSize ? this.bytes - SLACK * this.#limits.maxBytes : 0;
    for (const day of [...this.#bytesByDay.keys()].toSorted()) {
      if (excess <= 0 && day > dayOf(oldestKeptMs)) return;
      const dir = join(this.#hostDir, day);
      const kept: StoredJob[] = [];
      for (const job of await jobsIn(dir).catch(() => [])) {
        if (excess <= 0 && day >= dayOf(oldestKeptMs) && job.endedMs >= oldestKeptMs) {
          kept.push(job);
          continue;
        }
        for (const path of job.paths) await rm(path, { force: true });
        excess -= job.bytes;
      }
      this.#measured(day, kept);
      if (kept.length === 0) await rmdir(dir).catch(() => {});
    }
  }

  #measured(day: string, jobs: StoredJob[]): void {
    if (jobs.length === 0) this.#bytesByDay.delete(day);
    else
      this.#bytesByDay.set(
        day,
        jobs.reduce((sum, { bytes }) => sum + bytes, 0),
      );
  }
}
