// Finding jobs in a state folder. Root reads each host's index, and anyone else reads their own part of it.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { errnoName, JobgaugeError, reasonOf } from "../../base/errors.js";
import { userId } from "../../base/users.js";
import type { Summary } from "../../core/sampling/summary.js";
import { forEachLine, Gatherer, type IndexFile, indexFilesOf, readIndex } from "./index-search.js";
import { isWanted, startOfId } from "./job-ids.js";
import { type JobRun, type NodeRecord, runsOf } from "./job-runs.js";
import { dayOf, FORMAT_FILE, historyFormat, isDay, parseRecordName, type RecordName, RUNNING } from "./layout.js";
import { decodeRow, endMsOfRow, inAscii, MOST_NAME_LENGTH, placeOfRow, rowOf } from "./rows.js";
import { readablePath, replayOf, withRegularFile } from "./stored-files.js";
import { readStoredSummary } from "./stored-summary.js";

/** Several files are read at once, because the state folder is often on a file server. */
const READ_AT_ONCE = 8;
const EVERY_ROW = /\n\[/g;
/** A later day has a year of five digits, and would not sort as text. */
const LAST_DAY_MS = Date.UTC(9999, 11, 31);

/** A job must meet each condition that is given. */
export interface Query {
  /** Ids as people type them: see job-ids.ts. An empty list finds every job. */
  ids?: string[];
  name?: string | undefined;
  /** A user's name or uid. */
  user?: string | undefined;
  account?: string | undefined;
  endedSinceMs?: number;
  /** With this, no running job is found. */
  endedBeforeMs?: number;
}

function hostsIn(stateDir: string): string[] {
  try {
    return readdirSync(stateDir).filter((name) => existsSync(join(stateDir, name, FORMAT_FILE)));
  } catch (cause) {
    const message = `cannot read the history in ${stateDir}: ${reasonOf(cause)}. Give the agent's folder with --state-dir.`;
    throw new JobgaugeError("STATE_UNUSABLE", message, { cause });
  }
}

function summaryOfRunning(path: string): Promise<Summary | null> {
  return withRegularFile(path, async (file, { size }) => {
    const { replay } = size > 0 ? await replayOf(file, path) : { replay: null };
    const summary = replay?.summary() ?? null;
    return summary && { ...summary, notes: replay?.start?.notes ?? [] };
  });
}

/** Gives the path of a record's recording, or of the copy that this user may read. */
export function recordingOf(stateDir: string, { host, row, running }: NodeRecord): string {
  return running?.recording ?? readablePath(join(stateDir, host, `${placeOfRow(row)}.jgr`));
}

/** Throws if the summary has been removed since the search, or is damaged. */
export async function summaryOf(stateDir: string, { host, row, running }: NodeRecord): Promise<Summary> {
  return running?.summary ?? readStoredSummary(join(stateDir, host, `${placeOfRow(row)}.json`), true);
}

class Search {
  readonly #stateDir: string;
  readonly #query: Query & Required<Pick<Query, "ids" | "endedSinceMs" | "endedBeforeMs">>;
  readonly #uid: number | null;
  readonly #warn: (problem: string) => void;
  /** The records that no index has: those of running jobs, and those of format 1. */
  readonly #unindexed: NodeRecord[] = [];
  readonly #indexes: IndexFile[] = [];

  constructor(stateDir: string, query: Query, warn: (problem: string) => void) {
    this.#stateDir = stateDir;
    const name = query.name?.slice(0, MOST_NAME_LENGTH);
    this.#query = { ids: [], endedSinceMs: 0, endedBeforeMs: Infinity, ...query, name };
    this.#uid = query.user === undefined ? null : userId(query.user);
    this.#warn = warn;
  }

  async run(onRun: (run: JobRun) => void): Promise<void> {
    for (const host of hostsIn(this.#stateDir)) {
      const dir = join(this.#stateDir, host);
      await this.#visit(host, dir).catch((error: unknown) => this.#skip(dir, error));
    }
    const nowMs = Date.now();
    const gatherer = new Gatherer<NodeRecord>((records) => runsOf(records, nowMs).forEach(onRun));
    const sieve = this.#sieve();
    // The nodes of a job end together, so in this order few records have to wait for the others.
    const indexes = this.#indexes.toSorted((a, b) => Number(a.period > b.period) - Number(a.period < b.period));
    const eachLine = (take: (line: string, host: string) => void, onError: (path: string, error: unknown) => void) => {
      for (const file of indexes) {
        let text = "";
        try {
          text = readIndex(file);
        } catch (error) {
          onError(file.path, error);
        }
        forEachLine(text, sieve, (line) => take(line, file.host));
      }
    };
    for (const record of this.#unindexed) gatherer.add(Gatherer.bucketOf(record.row.id), record);
    if (sieve === EVERY_ROW)
      eachLine(
        (line) => gatherer.expect(Gatherer.bucketOf(line, 2)),
        () => {},
      );
    eachLine(
      (line, host) => {
        const row = decodeRow(line);
        const record = row && { host, row, running: null };
        gatherer.add(Gatherer.bucketOf(line, 2), record && this.#wants(record) ? record : null);
      },
      (path, error) => this.#skip(path, error),
    );
    gatherer.finish();
  }

  /** Gives an expression that matches in every row that is wanted, and in few others. */
  #sieve(): RegExp {
    const { ids, name, user, account } = this.#query;
    const literal = (text: string): string => text.replace(/\W/g, "\\$&");
    const exactly = (text: string): string => literal(inAscii(text));
    const start = (id: string): string => `${literal(inAscii(startOfId(id)).slice(0, -1))}(?!\\d)`;
    if (ids.length > 0) return new RegExp(ids.map(start).join("|"), "g");
    if (name !== undefined) return new RegExp(exactly(name), "g");
    if (user !== undefined) return new RegExp(/^\d+$/.test(user) ? `,${Number(user)},` : exactly(user), "g");
    return account === undefined ? EVERY_ROW : new RegExp(exactly(account), "g");
  }

  #wants({ row, running }: NodeRecord): boolean {
    const { ids, name, user, account, endedSinceMs, endedBeforeMs } = this.#query;
    return (
      (running !== null || (endMsOfRow(row) >= endedSinceMs && endMsOfRow(row) < endedBeforeMs)) &&
      (ids.length === 0 || ids.some((id) => isWanted(id, row))) &&
      (user === undefined || user === row.user || user === String(row.uid)) &&
      (name === undefined || name === row.name) &&
      (account === undefined || account === row.account)
    );
  }

  /** Whether a file of this name can hold a job that is wanted. */
  #mayWant({ id, groupId, uid }: RecordName): boolean {
    const { ids } = this.#query;
    if (uid !== null && this.#uid !== null && uid !== this.#uid) return false;
    // A SLUID is in no name.
    const starts = ids.map(startOfId);
    return (
      ids.length === 0 || starts.some((start) => id.startsWith(start) || start === groupId || /^s\w{13}$/.test(start))
    );
  }

  #isInTime(period: string): boolean {
    const { endedSinceMs, endedBeforeMs } = this.#query;
    const periodOf = (timeMs: number): string =>
      dayOf(Math.min(Math.max(timeMs, 0), LAST_DAY_MS)).slice(0, period.length);
    return period >= periodOf(endedSinceMs) && period <= periodOf(endedBeforeMs);
  }

  async #visit(host: string, dir: string): Promise<void> {
    const reader = process.geteuid?.() ?? 0;
    const agent = lstatSync(dir).uid;
    // In a sticky folder anyone can make up a host, and any figures for it.
    if (![0, reader, statSync(this.#stateDir).uid].includes(agent)) throw new Error(`it belongs to uid ${agent}`);
    const format = historyFormat(dir, readFileSync(join(dir, FORMAT_FILE), "utf8"));
    // Running jobs are read first, so that a job that ends meanwhile is found twice and not missed.
    if (this.#query.endedBeforeMs === Infinity) await this.#readFolder(host, RUNNING);
    if (format === 1) {
      for (const day of readdirSync(dir)) if (isDay(day) && this.#isInTime(day)) await this.#readFolder(host, day);
    } else {
      const files = indexFilesOf(dir, host, reader === 0 || reader === agent ? null : reader);
      this.#indexes.push(...files.filter(({ period }) => this.#isInTime(period)));
    }
  }

  async #readFolder(host: string, folder: string): Promise<void> {
    const dir = join(this.#stateDir, host, folder);
    const isRunning = folder === RUNNING;
    const tried = new Set<string>();
    let hasMissed = false;
    const read = async (file: string): Promise<void> => {
      const name = parseRecordName(file);
      if (!name || name.isSummary === isRunning || tried.has(file) || !this.#mayWant(name)) return;
      tried.add(file);
      const path = join(dir, file);
      try {
        const summary = await (isRunning ? summaryOfRunning(path) : readStoredSummary(path, false));
        if (!summary) return;
        const running = isRunning ? { recording: path, summary } : null;
        const record = { host, row: rowOf(name.id, summary, 0, isRunning), running };
        if (this.#wants(record)) this.#unindexed.push(record);
      } catch (error) {
        hasMissed ||= errnoName(error) === "ENOENT";
        // Another user's record is no problem.
        if (errnoName(error) !== "EACCES") this.#skip(path, error);
      }
    };
    try {
      await pLimit(READ_AT_ONCE).map(readdirSync(dir), read);
      // A running job's recording gets a new name when more is known of the job.
      if (hasMissed) await pLimit(READ_AT_ONCE).map(readdirSync(dir), read);
    } catch (error) {
      this.#skip(dir, error);
    }
  }

  #skip(path: string, error: unknown): void {
    // The agent moves a job when it ends, and removes old days, so what was listed may have gone.
    if (errnoName(error) !== "ENOENT") this.#warn(`skipped ${path}: ${reasonOf(error)}`);
  }
}

/**
 * Calls `onRun` for each run that this user may read, in no order. A host, day or file that cannot be read is skipped
 * with a warning. Throws STATE_UNUSABLE.
 */
export function forEachRun(
  stateDir: string,
  query: Query,
  warn: (problem: string) => void,
  onRun: (run: JobRun) => void,
): Promise<void> {
  return new Search(stateDir, query, warn).run(onRun);
}
