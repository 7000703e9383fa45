// The agent's side of a host's index: it files jobs, lists them for retention, and takes out those that have gone.
import { open, readdir, readFile, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { addon } from "../../base/addon/load.js";
import { errnoName } from "../../base/errors.js";
import { INDEX, indexPath, ownCopyOf, ownerIndexPath } from "./layout.js";
import { decodeRow, encodeRow, endMsOfRow, placeOfRow, type Row } from "./rows.js";

/** The summary of a job that ran at least this long is synced to the disk. For a shorter job that is not worth the wait. */
const SYNC_FROM_SECONDS = 60;

/** What retention needs to know of a finished job. */
export interface Entry {
  /** The day and the stem of its files, as a path. */
  place: string;
  uid: number;
  endMs: number;
  bytes: number;
}

function entryOf(row: Row): Entry {
  return { place: placeOfRow(row), uid: row.uid ?? 0, endMs: endMsOfRow(row), bytes: row.storedBytes };
}

/** A catch handler that gives `fallback` for a file that is not there. */
export function ifMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (errnoName(error) === "ENOENT" || errnoName(error) === "ENOTDIR") return fallback;
    throw error;
  };
}

export class HostIndex {
  readonly dir: string;
  /** A row must not be added to a file while it is being written anew. */
  readonly #inTurn = pLimit(1);

  constructor(hostDir: string) {
    this.dir = hostDir;
  }

  /** Puts a finished job's summary in its day and its row in the index, and moves its recording beside the summary. */
  async file(row: Row, summary: Buffer, recording: string): Promise<Entry> {
    const entry = entryOf(row);
    const day = dirname(entry.place);
    const filing = {
      recording,
      destination: join(this.dir, entry.place),
      summary,
      syncs: row.wallSeconds >= SYNC_FROM_SECONDS,
      ownerUid: entry.uid,
      row: encodeRow(row),
      index: indexPath(this.dir, day),
      ownerIndex: ownerIndexPath(this.dir, entry.uid, day),
    };
    await this.#inTurn(() => addon().fileJob(filing));
    return entry;
  }

  /** Gives every job by its place. A job that was filed twice is there once. */
  async entries(): Promise<Map<string, Entry>> {
    const entries = new Map<string, Entry>();
    const dir = join(this.dir, INDEX);
    for (const name of await readdir(dir).catch(ifMissing([]))) {
      if (!name.endsWith(".jsonl")) continue;
      for await (const line of (await open(join(dir, name))).readLines()) {
        const row = decodeRow(line);
        const entry = row && entryOf(row);
        if (entry) entries.set(entry.place, entry);
      }
    }
    return entries;
  }

  /** Takes the rows of these jobs out of their owners' indexes, and then out of the host's. */
  async forget(entries: Entry[]): Promise<void> {
    const places = new Set(entries.map(({ place }) => place));
    const owned = entries.filter(({ uid }) => uid !== 0);
    const readers = new Map([
      ...owned.map(({ uid, place }) => [ownerIndexPath(this.dir, uid, dirname(place)), uid] as const),
      ...entries.map(({ place }) => [indexPath(this.dir, place), 0] as const),
    ]);
    for (const [path, uid] of readers) await this.#inTurn(() => rewrite(path, places, uid));
  }
}

async function rewrite(path: string, without: Set<string>, readerUid: number): Promise<void> {
  const kept = (await readFile(path, "latin1").catch(ifMissing(""))).split("\n").filter((line) => {
    const row = decodeRow(line);
    return row && !without.has(placeOfRow(row));
  });
  if (kept.length > 0) {
    await addon().writeShared(path, `\n${kept.join("\n")}`, readerUid);
    return;
  }
  for (const each of [ownCopyOf(path), path]) await rm(each, { force: true });
  // This fails unless it was the owner's last day.
  if (readerUid !== 0) await rmdir(dirname(path)).catch(() => {});
}
