import { join } from "node:path";
import { addon } from "../../base/addon/load.js";
import { toJson } from "../../base/printable.js";
import type { Summary } from "../../core/sampling/summary.js";
import { dayOf, endMsOf, RUNNING, runningName } from "./layout.js";

/**
 * The files of a job that ran at least this long are synced to the disk. For a shorter job that is not worth the wait.
 */
const SYNC_FROM_SECONDS = 60;

interface Ending {
  summary: Buffer;
  day: string;
  syncs: boolean;
}

/** One job's files, and what has yet to be written to them. `save` can be tried again after any failure. */
export class JobFile {
  readonly #hostDir: string;
  readonly #stem: string;
  readonly #path: string;
  #savedBytes: number;
  #waiting: Buffer[] = [];
  #uid = 0;
  /** The uid that has been allowed to read the running recording, or 0. */
  #sharedWith = 0;
  #ending: Ending | undefined;

  constructor(hostDir: string, stem: string, cgroupKey: string, savedBytes: number) {
    this.#hostDir = hostDir;
    this.#stem = stem;
    this.#path = join(hostDir, RUNNING, runningName(stem, cgroupKey));
    this.#savedBytes = savedBytes;
  }

  get unsavedBytes(): number {
    return this.#waiting.reduce((sum, bytes) => sum + bytes.length, this.#ending?.summary.length ?? 0);
  }

  /** Until something is on the disk, a crash would leave no trace of the job. */
  get isOnDisk(): boolean {
    return this.#savedBytes > 0;
  }

  append(bytes: Buffer): void {
    this.#waiting.push(bytes);
  }

  setOwner(uid: number | null): void {
    this.#uid = uid ?? 0;
  }

  end(summary: Summary): void {
    const json = Buffer.from(`${toJson(summary)}\n`);
    this.#ending = { summary: json, day: dayOf(endMsOf(summary)), syncs: summary.wallSeconds >= SYNC_FROM_SECONDS };
  }

  /** Writes what is waiting. Returns the job's day and size if that has filed the finished job, and otherwise null. */
  async save(): Promise<{ day: string; bytes: number } | null> {
    const ending = this.#ending;
    await this.#saveRecording();
    if (!ending) return null;
    const { summary, day, syncs } = ending;
    const dayDir = join(this.#hostDir, day);
    await addon().fileJob({ recording: this.#path, dayDir, stem: this.#stem, summary, syncs, ownerUid: this.#uid });
    this.#ending = undefined;
    return { day, bytes: this.#savedBytes + summary.length };
  }

  async #saveRecording(): Promise<void> {
    const count = this.#waiting.length;
    if (count === 0) return;
    const bytes = Buffer.concat(this.#waiting);
    const uid = this.#uid;
    const readerUid = uid === this.#sharedWith ? 0 : uid;
    await addon().appendRecording({ recording: this.#path, offset: this.#savedBytes, bytes, readerUid });
    this.#sharedWith = uid;
    this.#savedBytes += bytes.length;
    this.#waiting = this.#waiting.slice(count);
  }
}
