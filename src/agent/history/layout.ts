// The state folder. It may be shared by a cluster: each agent writes only its own host's folder.
//
// All of it is the agent's to write, and nobody else's.
//
//   HOST/format                                          the version of this layout
//   HOST/lock                                            held by the host's agent
//   HOST/clock                                           the time up to which records have aged
//   HOST/running/42+20260131T093000.123Z+CGROUP+UID+ARRAY.jgr
//   HOST/2026-01-31/42+20260131T093000.123Z.json         by the day (UTC) on which the job ended
//   HOST/2026-01-31/42+20260131T093000.123Z.jgr
//   HOST/index/2026-01.jsonl                             a row for each job that ended in that month
//   HOST/users/1000/2026-01-31.jsonl                     the same rows, for their owner to read
//
// Where the file system has no ACLs, a file that is for an owner to read has a copy that is theirs, NAME.own.EXTENSION.
// Only that owner ever reads it. In format 1 there was no index, and a finished job's two files were its owner's.

import { join } from "node:path";
import { formatTooNew } from "../../base/errors.js";
import type { Job, Summary } from "../../core/sampling/summary.js";

export const DEFAULT_STATE_DIR = "/var/lib/jobgauge";
export const HISTORY_FORMAT = 2;
export const FORMAT_FILE = "format";
export const RUNNING = "running";
export const INDEX = "index";
export const USERS = "users";

/** Replaces the characters that are not safe in a file's name or a metric's label, and cuts a long name short. */
export function safeName(name: string): string {
  return name.replace(/[^\w.@:[\]~-]/g, "_").slice(0, 128);
}

export function isDay(name: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(name);
}

export function dayOf(timeMs: number): string {
  return new Date(timeMs).toISOString().slice(0, 10);
}

export function endMsOf({ startedAt, wallSeconds }: Pick<Summary, "startedAt" | "wallSeconds">): number {
  return Date.parse(startedAt) + wallSeconds * 1000;
}

/**
 * Returns the name that a job's files share. It includes the start, because a job that is requeued runs again under its
 * id.
 */
export function stemOf(id: string, startedAt: string): string {
  return `${id}+${startedAt.replace(/[-:]/g, "")}`;
}

export function indexPath(hostDir: string, day: string): string {
  return join(hostDir, INDEX, `${day.slice(0, 7)}.jsonl`);
}

export function ownerIndexPath(hostDir: string, uid: number, day: string): string {
  return join(hostDir, USERS, String(uid), `${day}.jsonl`);
}

export function ownCopyOf(path: string): string {
  return path.replace(/\.\w+$/, ".own$&");
}

/**
 * Returns the name of a running job's recording. `cgroupKey` tells the job's cgroup from a later one at the same path.
 * The owner, and the array or heterogeneous job, are there so that a search need not read every recording.
 */
export function runningName(stem: string, cgroupKey: string, job: Job | null): string {
  return `${[stem, cgroupKey, job?.uid ?? "", job?.arrayId ?? job?.heterogeneous?.id ?? ""].join("+")}.jgr`;
}

export interface RecordName {
  id: string;
  stem: string;
  isSummary: boolean;
  /** The rest are in the name of a running job's recording, where they are known. */
  cgroupKey: string | null;
  uid: number | null;
  groupId: string | null;
}

const RECORD_NAME = /^(([^+]+)\+\d{8}T[\d.]+Z)(?:\+([\w-]+)(?:\+(\d*)\+(\d*))?)?\.(jgr|json)$/;

/** Gives null for an owner's copy, as for any other file. */
export function parseRecordName(name: string): RecordName | null {
  const [, stem, id, cgroupKey = null, uid, groupId, extension] = RECORD_NAME.exec(name) ?? [];
  if (stem === undefined || id === undefined) return null;
  const isSummary = extension === "json";
  return { id, stem, isSummary, cgroupKey, uid: uid ? Number(uid) : null, groupId: groupId || null };
}

/** Throws FORMAT_TOO_NEW unless the format is known. An empty file, which a full disk leaves, means format 1. */
export function historyFormat(dir: string, formatText: string): 1 | 2 {
  const text = formatText.trim();
  if (text === "" || text === "1") return 1;
  if (text === "2") return 2;
  throw formatTooNew(`${dir} is history of format ${text.slice(0, 20)}`, HISTORY_FORMAT);
}
