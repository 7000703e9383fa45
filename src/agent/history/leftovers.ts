// A leftover is the recording of a job that was running when an earlier agent stopped.
import { readdir, rename, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { hasCode, reasonOf } from "../../base/errors.js";
import { isTrusted } from "../../base/files/trust.js";
import { encodeBlock, type Start } from "../../core/recording/blocks.js";
import { fileHeader } from "../../core/recording/frame.js";
import { Recorder } from "../../core/recording/recorder.js";
import type { Replay } from "../../core/recording/replay.js";
import type { Progress } from "../../core/recording/segments.js";
import type { History, JobWriter } from "./history.js";
import { makeFolder } from "./host-folder.js";
import { dayOf, parseRecordName, type RecordName, RUNNING } from "./layout.js";
import { replayOf, withRegularFile } from "./stored-files.js";

/**
 * Leftovers are read side by side. No job is sampled until all have been read, and on a busy node each read waits for a
 * CPU.
 */
const READ_AT_ONCE = 16;
const ENDED_UNSEEN = "The job ended while the agent was not running.";

/**
 * A leftover that has been read. Its last segment has been closed, so the recording is ready to be carried on or ended.
 */
export interface Leftover {
  id: string;
  writer: JobWriter;
  replay: Replay;
  start: Start;
  progress: Progress;
}

async function recover(history: History, path: string, name: RecordName, key: string): Promise<Leftover | null> {
  const { read, status } = await withRegularFile(path, async (file, status) => {
    const isOurs = isTrusted(status) && status.nlink === 1 && status.size > 0;
    return { read: isOurs ? await replayOf(file, path).catch(unlessUnreadable) : null, status };
  });
  const { start, progress } = read?.replay ?? {};
  if (!read || !start || !progress) {
    // The file has no figures, or an agent of format 1 has filed its summary and given it to its owner. Either way it
    // is moved to its day unread.
    if (status.size === 0) await rm(path);
    else await rename(path, join(makeFolder(join(history.dir, dayOf(status.mtimeMs))), `${name.stem}.jgr`));
    return null;
  }

  const { replay, soundBytes } = read;
  if (soundBytes < status.size) await truncate(path, soundBytes);
  const head = Buffer.concat([fileHeader(), encodeBlock({ type: "start", start })]);
  const writer = history.writer(name.stem, key, { path, bytes: soundBytes, head });
  writer.setJob(start.subject.job);
  const closed = replay.end ? null : replay.closeOpenSegment();
  if (closed) writer.append(encodeBlock({ type: "segments", run: { firstIndex: progress.index, segments: [closed] } }));
  return { id: name.id, writer, replay, start, progress };
}

/**
 * Gives null for a damaged recording. Any other error is thrown, so that a file of a newer format, or one that the disk
 * failed to give, stays where it is.
 */
function unlessUnreadable(error: unknown): null {
  if (hasCode(error, "INPUT_INVALID")) return null;
  throw error;
}

/** Returns the leftovers in the host's running folder, by the key of each job's cgroup. */
export async function readLeftovers(history: History, warn: (problem: string) => void): Promise<Map<string, Leftover>> {
  const dir = join(history.dir, RUNNING);
  const read = async (file: string): Promise<[key: string, Leftover] | null> => {
    const path = join(dir, file);
    const name = parseRecordName(file);
    try {
      if (file.endsWith(".draft")) await rm(path);
      if (!name?.cgroupKey) return null;
      const leftover = await recover(history, path, name, name.cgroupKey);
      return leftover && [name.cgroupKey, leftover];
    } catch (error) {
      warn(`cannot carry on with ${path}: ${reasonOf(error)}`);
      return null;
    }
  };
  // The files are sorted by name, so that of two recordings of one cgroup the later comes last.
  const found = await pLimit(READ_AT_ONCE).map((await readdir(dir)).toSorted(), read);
  const leftovers = new Map<string, Leftover>();
  for (const [key, leftover] of found.filter((each) => each !== null)) {
    const earlier = leftovers.get(key);
    if (earlier) endLeftover(earlier);
    leftovers.set(key, leftover);
  }
  return leftovers;
}

/** Ends the recording of a job whose cgroup has gone, and files its summary. */
export function endLeftover({ replay, writer, start }: Leftover): void {
  const replayed = replay.summary();
  if (!replayed) return;
  const summary = replay.end ? replayed : { ...replayed, notes: [...start.notes, ENDED_UNSEEN] };
  if (!replay.end) new Recorder((bytes) => writer.append(bytes), { segmentsBefore: replay.segmentCount }).end(summary);
  writer.end(summary);
}
