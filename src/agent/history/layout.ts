// The state folder. It may be shared by a cluster: each agent writes only its own host's folder.
//
//   HOST/format                                        the version of this layout
//   HOST/lock                                          held by the host's agent
//   HOST/running/42+20260131T093000.123Z+CGROUP.jgr    the agent's, and never anyone else's to write
//   HOST/2026-01-31/42+20260131T093000.123Z.json       by the day (UTC) on which the job ended; the owner's
//   HOST/2026-01-31/42+20260131T093000.123Z.jgr

import { formatTooNew } from "../../base/errors.js";
import type { Summary } from "../../core/sampling/summary.js";

export const DEFAULT_STATE_DIR = "/var/lib/jobgauge";
export const HISTORY_FORMAT = 1;
export const FORMAT_FILE = "format";
export const RUNNING = "running";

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

export function endMsOf({ startedAt, wallSeconds }: Summary): number {
  return Date.parse(startedAt) + wallSeconds * 1000;
}

/**
 * Returns the name that a job's files share. It includes the start, because a job that is requeued runs again under its
 * id.
 */
export function stemOf(id: string, startedAt: string): string {
  return `${id}+${startedAt.replace(/[-:]/g, "")}`;
}

/**
 * Returns the name of a running job's recording. `cgroupKey` tells the job's cgroup from a later one at the same path.
 */
export function runningName(stem: string, cgroupKey: string): string {
  return `${stem}+${cgroupKey}.jgr`;
}

export interface RecordName {
  id: string;
  stem: string;
  cgroupKey: string | null;
  isSummary: boolean;
}

export function parseRecordName(name: string): RecordName | null {
  const [, stem, id, cgroupKey = null, extension] =
    /^(([^+]+)\+\d{8}T[\d.]+Z)(?:\+([\w-]+))?\.(jgr|json)$/.exec(name) ?? [];
  return stem === undefined || id === undefined ? null : { id, stem, cgroupKey, isSummary: extension === "json" };
}

/**
 * Throws FORMAT_TOO_NEW unless the format is known. An empty file means format 1: the agent that made it found the disk
 * full.
 */
export function requireKnownHistory(dir: string, formatText: string): void {
  const text = formatText.trim();
  if (text === "" || text === String(HISTORY_FORMAT)) return;
  throw formatTooNew(`${dir} is history of format ${text.slice(0, 20)}`, HISTORY_FORMAT);
}
