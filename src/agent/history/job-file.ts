import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { addon } from "../../base/addon/load.js";
import { toJson } from "../../base/printable.js";
import type { Job, Summary } from "../../core/sampling/summary.js";
import { type Entry, type HostIndex, ifMissing } from "./host-index.js";
import { RUNNING, runningName } from "./layout.js";
import { type Row, rowOf } from "./rows.js";

/** What there is of a recording on the disk. */
export interface Saved {
  path: string;
  bytes: number;
  /** The file's header and a block that says what is measured, with which the recording can be begun again. */
  head: Buffer;
}

/** One job's files, and what has yet to be written to them. `save` can be tried again after any failure. */
export class JobFile {
  readonly #index: HostIndex;
  #stem: string;
  readonly #cgroupKey: string;
  #saved: Saved | undefined;
  #waiting: Buffer[] = [];
  #job: Job | null = null;
  /** The uid that has been allowed to read the running recording, or 0. */
  #sharedWith = 0;
  /** A write that failed may have given the recording its new name all the same, so the next try keeps to that name. */
  #triedPath: string | undefined;
  #ending: { row: Row; json: Buffer } | undefined;

  constructor(index: HostIndex, stem: string, cgroupKey: string, saved?: Saved) {
    this.#index = index;
    this.#stem = stem;
    this.#cgroupKey = cgroupKey;
    this.#saved = saved;
  }

  get unsavedBytes(): number {
    return this.#waiting.reduce((sum, bytes) => sum + bytes.length, this.#ending?.json.length ?? 0);
  }

  /** Until something is on the disk, a crash would leave no trace of the job. */
  get isOnDisk(): boolean {
    return this.#saved !== undefined;
  }

  append(bytes: Buffer): void {
    this.#waiting.push(bytes);
  }

  setJob(job: Job | null): void {
    this.#job = job;
    // A job that was found under its SLUID gets its number later.
    if (job?.sluid) this.#stem = job.id + this.#stem.slice(this.#stem.indexOf("+"));
  }

  end(summary: Summary): void {
    const id = this.#stem.slice(0, this.#stem.indexOf("+"));
    this.#ending = { row: rowOf(id, summary, 0), json: Buffer.from(`${toJson(summary)}\n`) };
  }

  /** Writes what is waiting. Returns the job's entry if that has filed the finished job, and otherwise null. */
  async save(): Promise<Entry | null> {
    const ending = this.#ending;
    await this.#saveRecording();
    if (!ending) return null;
    const { row, json } = ending;
    const storedBytes = (this.#saved?.bytes ?? 0) + json.length;
    const entry = await this.#index.file({ ...row, storedBytes }, json, this.#saved?.path ?? this.#path);
    this.#ending = undefined;
    return entry;
  }

  /** Returns whether the recording had been removed. It then goes on in a new file, without what was lost. */
  async beginAgainIfGone(): Promise<boolean> {
    const saved = this.#saved;
    if (!saved) return false;
    for (const path of [saved.path, this.#path])
      if (await lstat(path).catch(ifMissing(null)).catch(Boolean)) return false;
    this.#waiting.unshift(saved.head);
    this.#saved = undefined;
    this.#sharedWith = 0;
    return true;
  }

  get #path(): string {
    return this.#triedPath ?? join(this.#index.dir, RUNNING, runningName(this.#stem, this.#cgroupKey, this.#job));
  }

  async #saveRecording(): Promise<void> {
    const [first] = this.#waiting;
    if (!first) return;
    const count = this.#waiting.length;
    const bytes = Buffer.concat(this.#waiting);
    const recording = this.#path;
    const { path: earlierName, bytes: offset, head } = this.#saved ?? { path: recording, bytes: 0, head: first };
    const uid = this.#job?.uid ?? 0;
    this.#triedPath = recording;
    await addon().appendRecording({
      recording,
      earlierName,
      offset,
      bytes,
      readerUid: uid === this.#sharedWith ? 0 : uid,
    });
    this.#triedPath = undefined;
    this.#sharedWith = uid;
    this.#saved = { path: recording, bytes: offset + bytes.length, head };
    this.#waiting = this.#waiting.slice(count);
  }
}
