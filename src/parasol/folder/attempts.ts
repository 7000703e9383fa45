// The files through which the driver and the nodes agree on each attempt. Its name is JOB.ATTEMPT, such as 12.1.
//
//   jobs/12.1       what to run
//   claims/12.1     made with O_EXCL by whoever comes first, and touched by the wrapper at each heartbeat
//   stops/12.1      tells the wrapper to end the command
//   ended/12.1      the wrapper's result, until it is safely in the event log
//   logs/12.1.log
import {
  closeSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errnoName } from "../../base/errors.js";
import type { ParasolJob } from "../job.js";
import {
  type AttemptClaim,
  formatJobFile,
  parseClaim,
  parseWrapperResult,
  type WrapperResult,
} from "./wrapper-records.js";

export const ATTEMPT_FOLDERS = ["jobs", "claims", "stops", "ended", "logs"];

/** A wrapper that has not touched its claim for this many heartbeats is taken for dead. */
const SILENT_HEARTBEATS = 4;
/** The driver cancels an attempt by claiming it with this text, before any wrapper can. */
const OUR_CLAIM = "cancelled\n";

export function attemptOf(job: ParasolJob): string {
  return `${job.number}.${job.attempt}`;
}

function unless<T>(errno: string, action: () => T): T | null {
  try {
    return action();
  } catch (error) {
    if (errnoName(error) === errno) return null;
    throw error;
  }
}

function create(path: string, content: string): boolean {
  return unless("EEXIST", () => writeFileSync(path, content, { flag: "wx" })) !== null;
}

/** `alive` is false for an attempt that was cancelled before it began, or whose wrapper has fallen silent. */
export type AttemptState = AttemptClaim & { alive: boolean };

export class Attempts {
  readonly dir: string;
  readonly heartbeatMs: number;

  constructor(dir: string, heartbeatMs: number) {
    this.dir = dir;
    this.heartbeatMs = heartbeatMs;
  }

  /** Returns the command that the hub is given for an attempt. It has none of the job's own text in it. */
  commandFor(attempt: string): string {
    return `/bin/sh ${this.dir}/wrapper.sh ${attempt}`;
  }

  /**
   * Returns the attempt that a command on the hub runs, or null if the command is another batch's. The hub's ids could
   * not tell, because after a restart they may be given out again.
   */
  attemptIn(command: string): string | null {
    const [, dir, attempt = null] = /^\/bin\/sh (\S+)\/wrapper\.sh (\d+\.\d+)$/.exec(command) ?? [];
    if (dir === undefined || basename(dir) !== basename(this.dir)) return null;
    try {
      // A folder of the same name may be this one by another path, or a copy of it.
      return dir === this.dir || realpathSync(dir) === realpathSync(this.dir) ? attempt : null;
    } catch {
      return null;
    }
  }

  logOf(job: ParasolJob): string {
    return job.request.log ?? `${this.dir}/logs/${attemptOf(job)}.log`;
  }

  prepare(job: ParasolJob): void {
    const path = `${this.dir}/jobs/${attemptOf(job)}`;
    const content = formatJobFile(job.request, this.dir, this.logOf(job), this.heartbeatMs);
    // A file that is there already is replaced in one step, because a node may be reading it.
    if (!create(path, content) && readFileSync(path, "utf8") !== content) writeFileAtomic.sync(path, content);
  }

  /** Sees to it that an attempt never begins. Returns false if it has been claimed already. */
  forbid(attempt: string): boolean {
    return create(`${this.dir}/claims/${attempt}`, OUR_CLAIM);
  }

  /** Cancels an attempt. If it has not begun it never will, and if it has, its wrapper ends it. */
  cancel(attempt: string): void {
    if (!this.forbid(attempt)) create(`${this.dir}/stops/${attempt}`, "");
  }

  claimed(): Set<string> {
    return new Set(readdirSync(`${this.dir}/claims`));
  }

  /** Returns the time by the clock that stamps the folder's files, which need not agree with this host's. */
  now(): number {
    const fd = openSync(`${this.dir}/clock`, "w");
    try {
      writeFileSync(fd, "\n");
      return fstatSync(fd).mtimeMs;
    } finally {
      closeSync(fd);
    }
  }

  /** Reads an attempt's claim, or returns null if nobody has claimed it. `nowMs` is from `now()`. */
  stateOf(attempt: string, nowMs: number): AttemptState | null {
    const fd = unless("ENOENT", () => openSync(`${this.dir}/claims/${attempt}`, "r"));
    if (fd === null) return null;
    try {
      const text = readFileSync(fd, "utf8");
      const claim = parseClaim(text);
      const silenceMs = SILENT_HEARTBEATS * (claim.heartbeatMs ?? this.heartbeatMs);
      return { ...claim, alive: text !== OUR_CLAIM && nowMs - fstatSync(fd).mtimeMs < silenceMs };
    } finally {
      closeSync(fd);
    }
  }

  ended(): string[] {
    return readdirSync(`${this.dir}/ended`).filter((name) => /^\d+\.\d+$/.test(name));
  }

  result(attempt: string): WrapperResult | null {
    return parseWrapperResult(unless("ENOENT", () => readFileSync(`${this.dir}/ended/${attempt}`, "utf8")) ?? "");
  }

  discardResult(attempt: string): void {
    unless("ENOENT", () => unlinkSync(`${this.dir}/ended/${attempt}`));
  }
}
