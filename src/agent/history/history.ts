import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../base/deferred.js";
import { errnoName, messageOf, reasonOf } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
import type { Job, Summary } from "../../core/sampling/summary.js";
import type { HostFolder } from "./host-folder.js";
import { HostIndex } from "./host-index.js";
import { JobFile, type Saved } from "./job-file.js";
import { type Limits, Retention } from "./retention.js";

/**
 * While writes fail, data waits in memory. Recordings are dropped above the first limit, and summaries above the
 * second.
 */
const MOST_RECORDING_BYTES = 16 * MiB;
const MOST_UNSAVED_BYTES = 32 * MiB;
/** What a job writes within this time goes to the disk together. */
const BATCH_MS = 20;
const RETRY_MS = 2000;
/** A pass gives up after this many failed writes, so that a full disk costs only a few tries. */
const MOST_FAILURES = 10;

/** Takes one job's recording and summary. No method waits for the disk, or throws. */
export interface JobWriter {
  append(bytes: Buffer): void;
  setJob(job: Job | null): void;
  end(summary: Summary): void;
}

async function settlesWithin(timeoutMs: number, work: Promise<unknown>): Promise<boolean> {
  const stop = new AbortController();
  const timeout = sleep(timeoutMs, false, { signal: stop.signal }).catch(() => false);
  return Promise.race([work.then(() => true), timeout]).finally(() => stop.abort());
}

/** Writes a host's history, one file at a time, and keeps in memory what the disk will not take yet. */
export class History {
  readonly dir: string;
  readonly health = { errors: 0, dropped: 0, unsavedBytes: 0 };
  readonly #folder: HostFolder;
  readonly #index: HostIndex;
  readonly #lost = deferred();
  readonly #retention: Retention;
  readonly #warn: (problem: string) => void;
  /** The files that have data to write, each with the bytes that it last added to `health.unsavedBytes`. */
  readonly #unsaved = new Map<JobFile, number>();
  /** The unsaved files that have nothing on the disk yet, and have not been tried. They are written first. */
  readonly #neverSaved = new Set<JobFile>();
  #timer: NodeJS.Timeout | undefined;
  #working: Promise<void> | undefined;
  #checking: Promise<void> | undefined;
  #isFailing = false;
  #isClosed = false;

  constructor(folder: HostFolder, limits: Limits, warn: (problem: string) => void, log: (line: string) => void) {
    this.dir = folder.dir;
    this.#folder = folder;
    this.#warn = warn;
    this.#index = new HostIndex(folder.dir);
    this.#retention = new Retention(this.#index, limits, { log, warn, fail: (error) => this.#fail(error) });
    this.#retention.start();
  }

  get storedBytes(): number {
    return this.#retention.bytes;
  }

  /** Settles if the folder has been removed and cannot be made again. */
  get lost(): Promise<void> {
    return this.#lost.promise;
  }

  /** Makes the folder again if it has been removed. It never rejects. */
  check(): Promise<void> {
    this.#checking ??= this.#check().finally(() => (this.#checking = undefined));
    return this.#checking;
  }

  writer(stem: string, cgroupKey: string, saved?: Saved): JobWriter {
    const file = new JobFile(this.#index, stem, cgroupKey, saved);
    const change = (mostBytes: number, make: () => void): void => {
      if (this.health.unsavedBytes > mostBytes) {
        this.health.dropped++;
        this.#warn(`history is being dropped, because ${this.dir} takes nothing`);
        return;
      }
      if (!file.isOnDisk && !this.#unsaved.has(file)) this.#neverSaved.add(file);
      make();
      this.#account(file, file.unsavedBytes);
      this.#workSoon();
    };
    return {
      append: (bytes) => change(MOST_RECORDING_BYTES, () => file.append(bytes)),
      setJob: (job) => file.setJob(job),
      end: (summary) => change(MOST_UNSAVED_BYTES, () => file.end(summary)),
    };
  }

  /** Tries to write what is waiting, and returns after `timeoutMs` at the latest. */
  async flush(timeoutMs: number): Promise<void> {
    if (this.#unsaved.size > 0 || this.#working) await settlesWithin(timeoutMs, this.#work());
  }

  /** Returns false if the disk is stuck. The lock is then kept until the process ends. */
  async close(timeoutMs: number): Promise<boolean> {
    this.#isClosed = true;
    // Two passes are needed, because the first may have begun before the last changes.
    const saved = this.#work().then(() => this.#work());
    const isDone = await settlesWithin(timeoutMs, Promise.all([saved, this.#retention.stop()]));
    if (isDone) this.#folder.release();
    return isDone;
  }

  /** Records how many bytes a file has yet to write, and keeps the total up to date. */
  #account(file: JobFile, bytes: number): void {
    this.health.unsavedBytes += bytes - (this.#unsaved.get(file) ?? 0);
    if (bytes > 0) this.#unsaved.set(file, bytes);
    else this.#unsaved.delete(file);
  }

  #workSoon(): void {
    if (this.#timer || this.#working || this.#isClosed) return;
    this.#timer = setTimeout(() => void this.#work(), this.#isFailing ? RETRY_MS : BATCH_MS).unref();
  }

  #work(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#working ??= this.#pass().finally(() => {
      this.#working = undefined;
      if (this.#unsaved.size > 0) this.#workSoon();
    });
    return this.#working;
  }

  async #pass(): Promise<void> {
    let failures = 0;
    const due = new Set(this.#unsaved.keys());
    while (failures < MOST_FAILURES && due.size > 0) {
      const [file] = this.#neverSaved.size > 0 ? this.#neverSaved : due;
      if (!file) break;
      this.#neverSaved.delete(file);
      due.delete(file);
      if (!(await this.#save(file))) failures++;
    }
    this.#isFailing = failures > 0;
  }

  async #save(file: JobFile): Promise<boolean> {
    try {
      const filed = await file.save();
      if (filed) this.#retention.count(filed);
      return true;
    } catch (error) {
      this.#fail(error);
      if (errnoName(error) === "ENOENT" || errnoName(error) === "ESTALE") await this.#mend(file);
      return false;
    } finally {
      // The file moves to the back of the queue, so that one bad file holds up no other.
      this.#account(file, 0);
      this.#account(file, file.unsavedBytes);
    }
  }

  async #check(): Promise<void> {
    if (!(await this.#folder.isGone()) || this.#isClosed) return;
    this.#warn(`${this.dir} has been removed, with the history that it held`);
    if (this.#claimAgain()) {
      this.health.dropped++;
      this.#retention.startAfresh();
    } else this.#lost.resolve();
  }

  /** Something that a write needed has been removed: the whole folder, a part of it, or the job's recording. */
  async #mend(file: JobFile): Promise<void> {
    await this.check();
    if (this.#claimAgain() && (await file.beginAgainIfGone())) this.health.dropped++;
  }

  #claimAgain(): boolean {
    try {
      this.#folder.claim();
      return true;
    } catch (error) {
      this.health.errors++;
      this.#warn(messageOf(error));
      return false;
    }
  }

  #fail(error: unknown): void {
    this.health.errors++;
    this.#warn(`cannot update the history in ${this.dir}, and will try again: ${reasonOf(error)}`);
  }
}
