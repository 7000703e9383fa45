import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { errnoName } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
import { dayOf, isDay, parseRecordName } from "./layout.js";

/**
 * No file counts for more than this. Its owner can make it as large as they like, and must not push everyone else's
 * records out that way.
 */
const MOST_COUNTED_BYTES = 32 * MiB;
/** Pruning stops at this share of the size limit, which saves going through a folder again for each new job. */
const PRUNE_TO_SHARE = 0.9;
const LONGEST_PERIOD_MS = 3_600_000;
const RETRY_MS = 2000;

export interface Limits {
  maxAgeMs: number;
  maxBytes: number;
}

interface StoredJob {
  paths: string[];
  bytes: number;
  endedMs: number;
}

function bytesOf(jobs: StoredJob[]): number {
  return jobs.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * Keeps a host's finished jobs within their limits, by removing the oldest. It removes nothing but records.
 * Going through a day's folder can take minutes, so the work is done in the background and no write waits for it.
 */
export class Retention {
  readonly #hostDir: string;
  readonly #limits: Limits;
  readonly #onError: (error: unknown) => void;
  readonly #bytesByDay = new Map<string, number>();
  /** The days whose size is not known: those from before the start, and those in which something has failed. */
  #unmeasured: Set<string> | undefined;
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #pass: Promise<void> | undefined;
  /** True between passes, unless the last one failed: the next then waits for its timer. */
  #isIdle = false;

  constructor(hostDir: string, limits: Limits, onError: (error: unknown) => void) {
    this.#hostDir = hostDir;
    this.#limits = limits;
    this.#onError = onError;
  }

  get bytes(): number {
    return [...this.#bytesByDay.values()].reduce((sum, bytes) => sum + bytes, 0);
  }

  /** Applies the limits now, and again from time to time until `stop`. */
  start(): void {
    if (!this.#stopping.signal.aborted) this.#pass = this.#applyLimits();
  }

  /** Settles once the call to the file system that is under way has returned. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await this.#pass;
  }

  /** Counts a job that has just been filed, and prunes at once if that passes the size limit. */
  count(day: string, bytes: number): void {
    this.#add(day, Math.min(bytes, MOST_COUNTED_BYTES));
    if (this.#isIdle && this.#isOverSize) this.start();
  }

  /** Measures the days whose size is not known. */
  async measure(): Promise<void> {
    this.#unmeasured ??= new Set((await readdir(this.#hostDir)).filter(isDay));
    for (const day of Array.from(this.#unmeasured)) {
      this.#unmeasured.delete(day);
      await this.#list(day);
    }
  }

  async prune(nowMs: number): Promise<void> {
    const oldestKeptMs = Math.max(nowMs - this.#limits.maxAgeMs, 0);
    const isOverSize = this.#isOverSize;
    const hasExcess = (): boolean => isOverSize && this.bytes > PRUNE_TO_SHARE * this.#limits.maxBytes;
    for (const day of [...this.#bytesByDay.keys()].toSorted()) {
      if (!hasExcess() && day > dayOf(oldestKeptMs)) return;
      for (const job of await this.#list(day)) {
        if (!hasExcess() && day >= dayOf(oldestKeptMs) && job.endedMs >= oldestKeptMs) break;
        for (const path of job.paths) await this.#attempt(day, () => rm(path, { force: true }));
        // A job that could not be removed is subtracted too, or newer jobs would be removed in its place.
        this.#add(day, -job.bytes);
      }
      // Today's folder stays, because a job may be on its way into it.
      if (!this.#bytesByDay.has(day) && day !== dayOf(nowMs)) await rmdir(join(this.#hostDir, day)).catch(() => {});
    }
  }

  get #isOverSize(): boolean {
    return this.bytes > this.#limits.maxBytes;
  }

  async #applyLimits(): Promise<void> {
    const { signal } = this.#stopping;
    clearTimeout(this.#timer);
    this.#isIdle = false;
    try {
      await this.measure();
      await this.prune(Date.now());
      this.#isIdle = this.#unmeasured?.size === 0;
    } catch (error) {
      if (!signal.aborted) this.#onError(error);
    }
    if (signal.aborted) return;
    const periodMs = Math.min(Math.max(this.#limits.maxAgeMs / 10, 1000), LONGEST_PERIOD_MS);
    this.#timer = setTimeout(() => this.start(), this.#isIdle && !this.#isOverSize ? periodMs : RETRY_MS).unref();
  }

  /** Returns a day's jobs, oldest first. It corrects the day's count too, and keeps what is counted meanwhile. */
  async #list(day: string): Promise<StoredJob[]> {
    const dir = join(this.#hostDir, day);
    const counted = this.#bytesByDay.get(day) ?? 0;
    const byStem = new Map<string, StoredJob>();
    for (const name of (await this.#attempt(day, () => readdir(dir))) ?? []) {
      const stem = parseRecordName(name)?.stem;
      if (stem === undefined) continue;
      const status = await this.#attempt(day, () => lstat(join(dir, name)));
      if (!status) continue;
      const job = byStem.get(stem) ?? { paths: [], bytes: 0, endedMs: Infinity };
      job.paths.push(join(dir, name));
      job.bytes += Math.min(status.size, MOST_COUNTED_BYTES);
      job.endedMs = Math.min(job.endedMs, status.mtimeMs);
      byStem.set(stem, job);
    }
    const jobs = [...byStem.values()].toSorted((a, b) => a.endedMs - b.endedMs);
    this.#add(day, bytesOf(jobs) - counted);
    return jobs;
  }

  /** Makes one call to the file system. If it fails, the pass goes on, and the next pass returns to the day. */
  async #attempt<T>(day: string, call: () => Promise<T>): Promise<T | null> {
    this.#stopping.signal.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      if (errnoName(error) === "ENOENT" || errnoName(error) === "ENOTDIR") return null;
      this.#unmeasured?.add(day);
      this.#onError(error);
      return null;
    }
  }

  #add(day: string, bytes: number): void {
    const sum = (this.#bytesByDay.get(day) ?? 0) + bytes;
    if (sum > 0) this.#bytesByDay.set(day, sum);
    else this.#bytesByDay.delete(day);
  }
}
