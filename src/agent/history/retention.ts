import { readdir, readFile, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoName, reasonOf } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import { countOf, DAY_MS, formatBytes, formatSeconds } from "../../base/units.js";
import { adopt } from "./adoption.js";
import { AgingClock } from "./aging-clock.js";
import { type Entry, type HostIndex, ifMissing } from "./host-index.js";
import { dayOf, FORMAT_FILE, HISTORY_FORMAT, historyFormat, isDay, parseRecordName } from "./layout.js";

/** Pruning stops at this share of the size limit, which saves going through the index again for each new job. */
const PRUNE_TO_SHARE = 0.9;
const LONGEST_PERIOD_MS = 3_600_000;
const RETRY_MS = 2000;
/** Adoption comes out of the agent's CPU budget, so it pauses for this long after each job. */
const ADOPTION_PAUSE_MS = 20;
const ENDINGS = [".json", ".jgr", ".own.json", ".own.jgr"];

export interface Limits {
  maxAgeMs: number;
  maxBytes: number;
}

export interface Reporter {
  log: (line: string) => void;
  warn: (problem: string) => void;
  /** A call to the file system has failed, and will be made again. */
  fail: (error: unknown) => void;
}

function bytesOf(entries: Entry[]): number {
  return entries.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * Chooses the jobs to remove so that the rest fit in `roomBytes`. Only the users who take more than an even share of
 * the room lose any, so that nobody's jobs push out those of a more modest user. `entries` are oldest first.
 */
function overShare(entries: Entry[], roomBytes: number): Entry[] {
  const bytesByUser = new Map<number, number>();
  for (const { uid, bytes } of entries) bytesByUser.set(uid, (bytesByUser.get(uid) ?? 0) + bytes);
  let shareBytes = Infinity;
  let leftBytes = roomBytes;
  for (const [index, bytes] of [...bytesByUser.values()].toSorted((a, b) => a - b).entries()) {
    shareBytes = leftBytes / (bytesByUser.size - index);
    if (bytes > shareBytes) break;
    leftBytes -= bytes;
  }
  return entries.filter(({ uid, bytes }) => {
    const heldBytes = bytesByUser.get(uid) ?? 0;
    bytesByUser.set(uid, heldBytes - bytes);
    return heldBytes > shareBytes;
  });
}

/**
 * Keeps a host's finished jobs within their limits. It goes by the index alone, and removes nothing but records.
 * The work is done in the background, and no write waits for it.
 */
export class Retention {
  /** The size of the finished jobs. */
  bytes = 0;
  readonly #index: HostIndex;
  readonly #limits: Limits;
  readonly #reporter: Reporter;
  readonly #clock: AgingClock;
  readonly #stopping = new AbortController();
  /** Whether the index is known to have exactly the jobs that the days' folders have. */
  #isReconciled = false;
  #hasFailed = false;
  #timer: NodeJS.Timeout | undefined;
  #pass: Promise<void> | undefined;
  /** True between passes, unless the last one failed: the next then waits for its timer. */
  #isIdle = false;

  constructor(index: HostIndex, limits: Limits, reporter: Reporter) {
    this.#index = index;
    this.#limits = limits;
    this.#reporter = reporter;
    this.#clock = new AgingClock(index.dir);
  }

  /** Applies the limits now, and again from time to time until `stop`. */
  start(): void {
    if (!this.#stopping.signal.aborted) this.#pass = this.#applyAndWait();
  }

  /** Forgets what was counted, because the folder is a new one. */
  startAfresh(): void {
    this.#isReconciled = false;
    if (this.#isIdle) this.start();
  }

  /** Settles once the call to the file system that is under way has returned. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await this.#pass;
  }

  /** Counts a job that has just been filed, and prunes at once if that passes the size limit. */
  count({ bytes }: Entry): void {
    this.bytes += bytes;
    if (this.#isIdle && this.bytes > this.#limits.maxBytes) this.start();
  }

  /** Makes one pass. `hostMs` is the time by the host's clock. */
  async apply(hostMs: number): Promise<void> {
    const { maxAgeMs, maxBytes } = this.#limits;
    const countedBytes = this.bytes;
    this.#hasFailed = false;
    const known = await this.#index.entries();
    const days = (await readdir(this.#index.dir)).filter(isDay);
    if (!this.#isReconciled) await this.#reconcile(known, days);
    const entries = [...known.values()].toSorted((a, b) => a.endMs - b.endMs);
    this.bytes += bytesOf(entries) - countedBytes;

    const nowMs = this.#clock.advance(hostMs, entries[0]?.endMs);
    const oldestKeptMs = Math.max(nowMs - maxAgeMs, 0);
    const young = entries.filter(({ endMs }) => endMs >= oldestKeptMs);
    if (hostMs - nowMs > DAY_MS && young.some(({ endMs }) => endMs < hostMs - maxAgeMs)) {
      const ahead = `the clock is ${countOf(Math.round((hostMs - nowMs) / DAY_MS), "day")} ahead of this host's history`;
      this.#reporter.warn(`${ahead}. In case it is wrong, old jobs are removed at only twice the usual pace`);
    }
    await this.#remove(entries.slice(0, entries.length - young.length), `older than ${formatSeconds(maxAgeMs / 1000)}`);
    if (bytesOf(young) > maxBytes) {
      await this.#remove(overShare(young, PRUNE_TO_SHARE * maxBytes), `to keep within ${formatBytes(maxBytes)}`);
    }
    for (const day of days) await this.#tidy(day, day < dayOf(oldestKeptMs), day === dayOf(hostMs));
    await this.#attempt(() => this.#clock.save());
  }

  async #applyAndWait(): Promise<void> {
    const { signal } = this.#stopping;
    clearTimeout(this.#timer);
    this.#isIdle = false;
    await this.#attempt(() => this.apply(Date.now())).catch(() => {});
    if (signal.aborted) return;
    this.#isIdle = !this.#hasFailed;
    const periodMs = Math.min(Math.max(this.#limits.maxAgeMs / 10, 1000), LONGEST_PERIOD_MS);
    const isDone = this.#isIdle && this.bytes <= this.#limits.maxBytes;
    this.#timer = setTimeout(() => this.start(), isDone ? periodMs : RETRY_MS).unref();
  }

  /** Adopts the jobs that the index lacks, and drops the rows of those whose summaries someone has removed. */
  async #reconcile(known: Map<string, Entry>, days: string[]): Promise<void> {
    const { dir } = this.#index;
    const unseen = new Map(known);
    for (const day of days) {
      for (const name of (await this.#attempt(() => readdir(join(dir, day)).catch(ifMissing([])))) ?? []) {
        const record = parseRecordName(name);
        const place = `${day}/${record?.stem}`;
        if (record?.isSummary && !unseen.delete(place)) await this.#attempt(() => this.#adopt(place, known));
      }
    }
    if (this.#hasFailed) return;
    await this.#index.forget([...unseen.values()]);
    for (const place of unseen.keys()) known.delete(place);
    const formatFile = join(dir, FORMAT_FILE);
    if (historyFormat(dir, await readFile(formatFile, "utf8")) < HISTORY_FORMAT) {
      await writeFile(formatFile, `${HISTORY_FORMAT}\n`, { flag: "r+" });
      this.#reporter.log(
        `history: ${countOf(known.size, "job")} indexed, and the folder is now of format ${HISTORY_FORMAT}`,
      );
    }
    this.#isReconciled = true;
  }

  async #adopt(place: string, known: Map<string, Entry>): Promise<void> {
    try {
      known.set(place, await adopt(this.#index, place));
    } catch (error) {
      // The disk may do better at the next try, and a damaged file will not.
      if (!/^(ENOENT|ELOOP|EACCES)?$/.test(errnoName(error) ?? "")) throw error;
      this.#reporter.warn(printable(`${join(this.#index.dir, place)}.json is left out of history: ${reasonOf(error)}`));
    }
    await sleep(ADOPTION_PAUSE_MS);
  }

  /** `entries` are oldest first. One that cannot be removed keeps its row, and is tried again. */
  async #remove(entries: Entry[], why: string): Promise<void> {
    const removed: Entry[] = [];
    for (const entry of entries) {
      if (await this.#removeFiles(ENDINGS.map((ending) => entry.place + ending))) removed.push(entry);
    }
    const [first, last] = [removed[0], removed.at(-1)];
    if (!first || !last) return;
    const what = `${countOf(removed.length, "job")} (${formatBytes(bytesOf(removed))})`;
    this.#reporter.log(`history: removed ${what} of ${dirname(first.place)} to ${dirname(last.place)}, ${why}`);
    await this.#index.forget(removed);
    this.bytes -= bytesOf(removed);
  }

  /** Removes a day's folder if it is empty. Once the day is old, so are the records in it that have no row. */
  async #tidy(day: string, isOld: boolean, isToday: boolean): Promise<void> {
    const dir = join(this.#index.dir, day);
    const names = isOld ? await this.#attempt(() => readdir(dir).catch(ifMissing([]))) : [];
    const strays = (names ?? []).filter((name) => parseRecordName(name.replace(/\.own(?=\.)|\.draft$/g, "")));
    if (strays.length > 0 && (await this.#removeFiles(strays.map((name) => join(day, name))))) {
      this.#reporter.log(`history: removed ${countOf(strays.length, "old file")} of ${day} that no job listed`);
    }
    // Today's folder stays, because a job may be on its way into it.
    if (!isToday) await rmdir(dir).catch(() => {});
  }

  async #removeFiles(paths: string[]): Promise<boolean> {
    for (const path of paths) {
      if ((await this.#attempt(() => rm(join(this.#index.dir, path), { force: true }))) === null) return false;
    }
    return true;
  }

  /** If the call fails, this gives null, the pass goes on, and another pass follows soon. Throws after `stop`. */
  async #attempt<T>(call: () => Promise<T>): Promise<T | null> {
    const { signal } = this.#stopping;
    signal.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      signal.throwIfAborted();
      this.#hasFailed = true;
      this.#reporter.fail(error);
      return null;
    }
  }
}
