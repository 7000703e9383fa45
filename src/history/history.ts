import { setTimeout as sleep } from "node:timers/promises";
import type { Summary } from "../sampling/summary.js";
import { reasonOf } from "../support/errors.js";
import { MiB } from "../support/units.js";
import type { HostFolder } from "./host-folder.js";
import { JobFile } from "./job-file.js";
import { type Limits, Retention } from "./retention.js";

/** While the disk takes nothing, recordings wait up to the first of these, and summaries up to the second. */
const MOST_RECORDING_BYTES = 16 * MiB;
const MOST_UNSAVED_BYTES = 32 * MiB;
/** What a job writes within this time goes to the disk together. */
const GATHER_MS = 20;
const RETRY_MS = 2000;
const PRUNE_PERIOD_MS = 3_600_000;

/** Where one job's recording and summary go. Nothing here waits for the disk, or throws. */
export interface Shelf {
  append(bytes: Buffer): void;
  setOwner(uid: number | null): void;
  end(summary: Summary): void;
}

/** Writes a host's history, one file at a time, and keeps in memory what the disk will not take yet. */
export class History {
  readonly dir: string;
  readonly health = { errors: 0, dropped: 0, unsavedBytes: 0 };
  readonly #folder: HostFolder;
  readonly #retention: Retention;
  readonly #warn: (problem: string) => void;
  /** With the bytes that each was last counted for. */
  readonly #unsaved = new Map<JobFile, number>();
  readonly #pruneTimer: NodeJS.Timeout;
  #isPruneDue = true;
  #timer: NodeJS.Timeout | undefined;
  #working: Promise<void> | undefined;
  #isFailing = false;
  #isClosed = false;

  constructor(folder: HostFolder, limits: Limits, warn: (problem: string) => void) {
    this.dir = folder.dir;
    this.#folder = folder;
    this.#retention = new Retention(folder.dir, limits);
    this.#warn = warn;
    const prune = (): void => {
      this.#isPruneDue = true;
      this.#workSoon();
    };
    this.#pruneTimer = setInterval(prune, Math.min(Math.max(limits.maxAgeMs / 10, 1000), PRUNE_PERIOD_MS)).unref();
    this.#workSoon();
  }

  get storedBytes(): number {
    return this.#retention.bytes;
  }

  shelf(stem: string, cgroupKey: string, savedBytes = 0): Shelf {
    const file = new JobFile(this.dir, stem, cgroupKey, savedBytes);
    const change = (mostBytes: number, make: () => void): void => {
      if (this.health.unsavedBytes > mostBytes) {
        this.health.dropped++;
        this.#warn(`history is being dropped, because ${this.dir} takes nothing`);
        return;
      }
      make();
      this.#account(file, file.unsavedBytes);
      this.#workSoon();
    };
    return {
      append: (bytes) => change(MOST_RECORDING_BYTES, () => file.append(bytes)),
      setOwner: (uid) => file.setOwner(uid),
      end: (summary) => change(MOST_UNSAVED_BYTES, () => file.end(summary)),
    };
  }

  /** Tries to write what is waiting, for that long at most. Returns false if the disk is still busy with it. */
  async flush(patienceMs: number): Promise<boolean> {
    if (this.#unsaved.size === 0 && !this.#working) return true;
    const stop = new AbortController();
    const timeout = sleep(patienceMs, false, { signal: stop.signal }).catch(() => false);
    return Promise.race([this.#work().then(() => true), timeout]).finally(() => stop.abort());
  }

  /** Returns false if a write is stuck. The lock is then kept until the process ends. */
  async close(patienceMs: number): Promise<boolean> {
    this.#isClosed = true;
    clearInterval(this.#pruneTimer);
    // The first may be a pass that began before the last changes.
    const isDone = (await this.flush(patienceMs)) && (await this.flush(patienceMs));
    clearTimeout(this.#timer);
    if (isDone) this.#folder.release();
    return isDone;
  }

  #account(file: JobFile, bytes: number): void {
    this.health.unsavedBytes += bytes - (this.#unsaved.get(file) ?? 0);
    if (bytes > 0) this.#unsaved.set(file, bytes);
    else this.#unsaved.delete(file);
  }

  #workSoon(): void {
    if (this.#timer || this.#working || this.#isClosed) return;
    this.#timer = setTimeout(() => void this.#work(), this.#isFailing ? RETRY_MS : GATHER_MS).unref();
  }

  #work(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#working ??= this.#pass().finally(() => {
      this.#working = undefined;
      if (this.#unsaved.size > 0 || this.#isPruneDue) this.#workSoon();
    });
    return this.#working;
  }

  async #pass(): Promise<void> {
    let failures = 0;
    const attempt = (action: () => Promise<void>): Promise<void> =>
      action().catch((error: unknown) => {
        failures++;
        this.health.errors++;
        this.#warn(`cannot write history in ${this.dir}, and will try again: ${reasonOf(error)}`);
      });
    for (const file of Array.from(this.#unsaved.keys())) {
      await attempt(async () => {
        const filed = await file.save();
        if (filed) this.#retention.count(filed.day, filed.bytes);
      });
      // To the back, so that one bad file holds up no other, and a full disk costs only a few tries.
      this.#account(file, 0);
      this.#account(file, file.unsavedBytes);
      if (failures >= 10) break;
    }
    if (!this.#isClosed && (this.#isPruneDue || this.#retention.isOverSize)) await attempt(() => this.#tidy());
    this.#isFailing = failures > 0;
  }

  async #tidy(): Promise<void> {
    this.#isPruneDue = await this.#retention.measureMore();
    if (!this.#isPruneDue) await this.#retention.prune(Date.now());
  }
}
