import { constants } from "node:fs";
import { chmod, lchown, mkdir, open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { addon } from "../native/addon.js";
import type { Summary } from "../sampling/summary.js";
import { errnoName } from "../support/errors.js";
import { toJson } from "../support/printable.js";
import { dayOf, endMsOf, RUNNING, runningName } from "./layout.js";

const { O_WRONLY, O_CREAT, O_NOFOLLOW } = constants;

/** Waiting for the disk is worth it for a job that took longer than this. */
const SYNC_FROM_SECONDS = 60;

interface Ending {
  json: Buffer;
  day: string;
  isLong: boolean;
}

/** One job's files, and what has yet to be written to them. `save` can be tried again after any failure. */
export class JobFile {
  readonly #hostDir: string;
  readonly #stem: string;
  readonly #path: string;
  #savedBytes: number;
  #waiting: Buffer[] = [];
  #uid: number | null = null;
  #sharedWith = 0;
  #ending: Ending | undefined;

  constructor(hostDir: string, stem: string, cgroupKey: string, savedBytes: number) {
    this.#hostDir = hostDir;
    this.#stem = stem;
    this.#path = join(hostDir, RUNNING, runningName(stem, cgroupKey));
    this.#savedBytes = savedBytes;
  }

  get unsavedBytes(): number {
    return this.#waiting.reduce((sum, bytes) => sum + bytes.length, this.#ending?.json.length ?? 0);
  }

  append(bytes: Buffer): void {
    this.#waiting.push(bytes);
  }

  setOwner(uid: number | null): void {
    this.#uid = uid;
  }

  end(summary: Summary): void {
    const json = Buffer.from(`${toJson(summary)}\n`);
    this.#ending = { json, day: dayOf(endMsOf(summary)), isLong: summary.wallSeconds >= SYNC_FROM_SECONDS };
  }

  /** Returns where the job has been filed and how much that took, once it has. */
  async save(): Promise<{ day: string; bytes: number } | null> {
    const ending = this.#ending;
    await this.#saveRecording();
    if (!ending) {
      await this.#share();
      return null;
    }
    // In this order, so that a restart can finish the job from any point.
    const dayDir = await makeDay(this.#hostDir, ending.day);
    await this.#saveSummary(ending, join(dayDir, `${this.#stem}.json`));
    try {
      await this.#giveToOwner(this.#path);
      await rename(this.#path, join(dayDir, `${this.#stem}.jgr`));
    } catch (error) {
      // All of the recording was dropped while the disk was full.
      if (errnoName(error) !== "ENOENT") throw error;
    }
    this.#ending = undefined;
    return { day: ending.day, bytes: this.#savedBytes + ending.json.length };
  }

  /** At a known offset, so that a write that failed half way is simply made again. */
  async #saveRecording(): Promise<void> {
    const count = this.#waiting.length;
    if (count === 0) return;
    const bytes = Buffer.concat(this.#waiting);
    const file = await open(this.#path, O_WRONLY | O_CREAT | O_NOFOLLOW, 0o600);
    try {
      for (let done = 0; done < bytes.length; ) {
        done += (await file.write(bytes, done, bytes.length - done, this.#savedBytes + done)).bytesWritten;
      }
    } finally {
      await file.close();
    }
    this.#savedBytes += bytes.length;
    this.#waiting = this.#waiting.slice(count);
  }

  async #saveSummary({ json, isLong }: Ending, path: string): Promise<void> {
    const draft = `${this.#path}.draft`;
    try {
      const file = await open(draft, "wx", 0o600);
      await file
        .writeFile(json)
        .then(() => (isLong ? file.datasync() : undefined))
        .finally(() => file.close());
      await this.#giveToOwner(draft);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  }

  /** While we may read it back, its job's owner must not be able to write it, and so cannot own it. */
  async #share(): Promise<void> {
    const uid = this.#uid;
    if (!uid || uid === this.#sharedWith) return;
    this.#sharedWith = uid;
    await new Promise<void>((resolve) => addon().letUserRead(this.#path, uid, resolve));
  }

  async #giveToOwner(path: string): Promise<void> {
    await chmod(path, 0o400);
    // An agent that is not root, or a file server that squashes root, keeps the file and shares it if it can.
    const uid = this.#uid;
    if (uid) await lchown(path, uid, -1).catch(() => new Promise<void>((done) => addon().letUserRead(path, uid, done)));
  }
}

export async function makeDay(hostDir: string, day: string): Promise<string> {
  const dir = join(hostDir, day);
  if ((await mkdir(dir, { recursive: true })) !== undefined) await chmod(dir, 0o755);
  return dir;
}
