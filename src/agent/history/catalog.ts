// Finding records in a state folder. A finished job's files are its owner's, and so are read as untrusted.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { MiB } from "../../base/units.js";
import { userName } from "../../base/users.js";
import { parseAs, SUMMARY } from "../../core/recording/schemas.js";
import type { Summary } from "../../core/sampling/summary.js";
import { meansJob } from "../../core/schedulers/jobs.js";
import { dayOf, endMsOf, FORMAT_FILE, isDay, parseRecordName, RUNNING, requireKnownHistory } from "./layout.js";
import { replayOf, withRegularFile } from "./stored-recording.js";

const MOST_SUMMARY_BYTES = 128 * MiB;
/** Several files are read at once, because the state folder is often on a file server. */
const READ_AT_ONCE = 8;

/** One job on one node. */
export interface NodeRecord {
  id: string;
  host: string;
  user: string | null;
  running: boolean;
  recording: string;
  summary: Summary;
}

export interface Query {
  /** The jobs to find. An empty list finds every job. */
  ids: string[];
  endedSinceMs: number;
}

export interface Findings {
  records: NodeRecord[];
  /** The ids of the jobs whose records could not be opened, because they are another user's. */
  forbidden: Set<string>;
  problems: string[];
}

/**
 * Says whether a stored id is the one that a user asked for. PBS adds the server's name to a job's number, and the
 * agent adds "~2" to an id that is in use.
 */
export function isJob(wanted: string, id: string): boolean {
  return meansJob(wanted, id) || id.startsWith(`${wanted}~`);
}

function hostsIn(stateDir: string): string[] {
  try {
    return readdirSync(stateDir).filter((name) => existsSync(join(stateDir, name, FORMAT_FILE)));
  } catch (cause) {
    const message = `cannot read the history in ${stateDir}: ${reasonOf(cause)}. Give the agent's folder with --state-dir.`;
    throw new JobgaugeError("STATE_UNUSABLE", message, { cause });
  }
}

function userOf(fileUid: number, { job }: Summary): string | null {
  // Only a file that is root's can be believed about whose job it is.
  const uid = fileUid === 0 ? (job?.uid ?? null) : fileUid;
  if (uid === null || (fileUid === 0 && job?.user)) return job?.user ?? null;
  return userName(uid) ?? String(uid);
}

function readRecord(path: string, running: boolean): Promise<{ summary: Summary | null; uid: number }> {
  return withRegularFile(path, async (file, { uid, size }) => {
    if (running) {
      const { replay } = size > 0 ? await replayOf(file, path) : { replay: null };
      const summary = replay?.summary() ?? null;
      return { summary: summary && { ...summary, notes: replay?.start?.notes ?? [] }, uid };
    }
    if (size > MOST_SUMMARY_BYTES) throw new Error("it is too large to be a summary");
    return { summary: parseAs(SUMMARY, await file.readFile("utf8")), uid };
  });
}

async function searchFolder(
  stateDir: string,
  host: string,
  folder: string,
  query: Query,
  findings: Findings,
): Promise<void> {
  const dir = join(stateDir, host, folder);
  const running = folder === RUNNING;
  const skip = (path: string, error: unknown): void => {
    // The agent moves a job when it ends, and removes old days, so what was listed may have gone.
    if (errnoName(error) !== "ENOENT") findings.problems.push(`skipped ${path}: ${reasonOf(error)}`);
  };
  const read = async (file: string): Promise<NodeRecord | null> => {
    const name = parseRecordName(file);
    if (!name || name.isSummary === running) return null;
    const { id, stem } = name;
    if (query.ids.length > 0 && !query.ids.some((wanted) => isJob(wanted, id))) return null;
    try {
      const { summary, uid } = await readRecord(join(dir, file), running);
      if (!summary || (!running && endMsOf(summary) < query.endedSinceMs)) return null;
      const recording = join(dir, running ? file : `${stem}.jgr`);
      return { id, host, user: userOf(uid, summary), running, recording, summary };
    } catch (error) {
      if (errnoName(error) === "EACCES") findings.forbidden.add(id);
      else skip(join(dir, file), error);
      return null;
    }
  };
  try {
    const records = await pLimit(READ_AT_ONCE).map(readdirSync(dir), read);
    for (const record of records) if (record) findings.records.push(record);
  } catch (error) {
    skip(dir, error);
  }
}

/** Throws STATE_UNUSABLE. A host, day or file that cannot be read is skipped, and named in `problems`. */
export async function findRecords(stateDir: string, query: Query): Promise<Findings> {
  const findings: Findings = { records: [], forbidden: new Set(), problems: [] };
  const firstDay = dayOf(Math.max(query.endedSinceMs, 0));
  for (const host of hostsIn(stateDir)) {
    const dir = join(stateDir, host);
    try {
      requireKnownHistory(dir, readFileSync(join(dir, FORMAT_FILE), "utf8"));
      // Running jobs are read first, so that a job that ends meanwhile is found twice and not missed.
      await searchFolder(stateDir, host, RUNNING, query, findings);
      const days = readdirSync(dir).filter((name) => isDay(name) && name >= firstDay);
      for (const day of days) await searchFolder(stateDir, host, day, query, findings);
    } catch (error) {
      findings.problems.push(`skipped the rest of ${dir}: ${reasonOf(error)}`);
    }
  }
  const unique = new Map(
    findings.records.map((record) => [`${record.host}/${record.id}/${record.summary.startedAt}`, record]),
  );
  return { ...findings, records: [...unique.values()] };
}
