import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { errnoName } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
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

function unlessGone(error: unknown): string[] {
  if (errnoName(error) === "ENOENT" || errnoName(error) === "ENOTDIR") return [];
  throw error;
}

function bytesOf(jobs: StoredJob[]): number {
  return jobs.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Oldest first. */
async function jobsIn(dir: string, signal?: AbortSignal): Promise<StoredJob[]> {
  const jobs = new Map<string, StoredJob>();
  for (const name of await readdir(dir).catch(unlessGone)) {
    signal?.throwIfAborted();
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
    this.#add(day, Math.min(bytes, MOST_COUNTED_BYTES));
  }

  /** Measures the folders from before the start, unless that has been done. */
  async measure(signal?: AbortSignal): Promise<void> {
    this.#unmeasured ??= (await readdir(this.#hostDir)).filter(isDay);
    for (let day = this.#unmeasured.pop(); day !== undefined; day = this.#unmeasured.pop())
      await this.#list(day, signal);
  }

  async prune(nowMs: number, signal?: AbortSignal): Promise<void> {
    const oldestKeptMs = Math.max(nowMs - this.#limits.maxAgeMs, 0);
    const isOverSize = this.isOverSize;
    const hasExcess = (): boolean => isOverSize && this.bytes > SLACK * this.#limits.maxBytes;
    for (const day of [...this.#bytesByDay.keys()].toSorted()) {
      if (!hasExcess() && day > dayOf(oldestKeptMs)) return;
      for (const job of await this.#list(day, signal)) {
        if (!hasExcess() && day >= dayOf(oldestKeptMs) && job.endedMs >= oldestKeptMs) break;
        signal?.throwIfAborted();
        for (const path of job.paths) await rm(path, { force: true });
        this.#add(day, -job.bytes);
      }
      // A job may be on its way into today's.
      if (!this.#bytesByDay.has(day) && day !== dayOf(nowMs)) await rmdir(join(this.#hostDir, day)).catch(() => {});
    }
  }

  /** Corrects the day's count as well, and keeps what is counted meanwhile. */
  async #list(day: string, signal?: AbortSignal): Promise<StoredJob[]> {
    const counted = this.#bytesByDay.get(day) ?? 0;
    const jobs = await jobsIn(join(this.#hostDir, day), signal);
    this.#add(day, bytesOf(jobs) - counted);
    return jobs;
  }

  #add(day: string, bytes: number): void {
    const sum = (this.#bytesByDay.get(day) ?? 0) + bytes;
    if (sum > 0) this.#bytesByDay.set(day, sum);
    else this.#bytesByDay.delete(day);
  }
}
