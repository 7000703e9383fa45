// Adoption puts a finished job that the index lacks into it: one of format 1, or one whose row has been lost.
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { isTrusted } from "../../base/files/trust.js";
import { toJson } from "../../base/printable.js";
import { MiB } from "../../base/units.js";
import { type Entry, type HostIndex, ifMissing } from "./host-index.js";
import { rowOf } from "./rows.js";
import { withRegularFile } from "./stored-files.js";
import { readStoredSummary } from "./stored-summary.js";

/** A week of a busy job is a few megabytes, so a larger recording than this has been tampered with. */
const MOST_RECORDING_BYTES = 256 * MiB;

/** A file system that compresses can hold a recording in less room, but not in this much less. The rest is a hole. */
const MOST_BYTES_PER_BLOCK = 20 * 512;

/** A recording that is its owner's is copied, because they could keep the file itself open and go on writing to it. */
function takeRecording(path: string, draft: string): Promise<{ path: string; bytes: number }> {
  return withRegularFile(path, async (file, status) => {
    if (isTrusted(status)) return { path, bytes: status.size };
    const bytes = Math.min(status.size, MiB + status.blocks * MOST_BYTES_PER_BLOCK, MOST_RECORDING_BYTES);
    const source = file.createReadStream({ end: Math.max(bytes - 1, 0), autoClose: false });
    await pipeline(source, createWriteStream(draft, { mode: 0o600, flush: true })).finally(() => source.destroy());
    return { path: draft, bytes };
  }).catch(ifMissing({ path: draft, bytes: 0 }));
}

/** Files the job at `place` afresh, so that its files are the agent's. Throws if its summary cannot be read. */
export async function adopt(index: HostIndex, place: string): Promise<Entry> {
  const draft = join(index.dir, "adoption.draft");
  await rm(draft, { force: true });
  const summary = await readStoredSummary(join(index.dir, `${place}.json`), true);
  const json = Buffer.from(`${toJson(summary)}\n`);
  const recording = await takeRecording(join(index.dir, `${place}.jgr`), draft);
  const [id = ""] = basename(place).split("+");
  return index.file(rowOf(id, summary, json.length + recording.bytes), json, recording.path);
}
