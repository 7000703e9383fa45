// Notices that jobs have ended. Results come from the wrappers, so they need no hub. The hub's results files
// tell only what a wrapper cannot: that it never started, or was killed.
import { readdirSync } from "node:fs";
import { KiB } from "../../base/units.js";
import { LineFollower } from "../folder/line-follower.js";
import type { AttemptClaim } from "../folder/wrapper-records.js";
import { parseResultLine, type ResultLine } from "../hub/results.js";
import { type JobEnding, UNKNOWN_ENDING } from "../job.js";
import { type EngineContext, takeResult } from "./context.js";
import type { SickNodes } from "./sick-nodes.js";

/** Result files are deleted in rounds, because each round costs a sync of the event log. */
const DISCARD_EVERY_MS = 1000;
const HUB_FILES_EVERY_MS = 100;
const CLOCK_SKEW_MS = 2000;

/**
 * Says whether a line of the hub's is about the copy that made this claim. The id alone would not tell: the hub gives a
 * job from a node that it thinks dead to another node, under the same id.
 */
function isAbout(line: ResultLine, { hubId, host, startMs }: AttemptClaim): boolean {
  const sameHost = host?.split(".")[0] === line.host.split(".")[0];
  return hubId === line.hubId && sameHost && (startMs ?? Infinity) < line.endMs + CLOCK_SKEW_MS;
}

function endingFrom({ status, host, startMs, endMs, errorFile }: ResultLine): JobEnding {
  const note = `the wrapper ended without writing a result${errorFile === null ? "" : `; see ${host}:${errorFile}`}`;
  return { ...UNKNOWN_ENDING, status, host, startMs, endMs, note };
}

export class Collector {
  readonly #context: EngineContext;
  readonly #sickNodes: SickNodes;
  readonly #requestSearch: () => void;
  readonly #followers = new Map<string, LineFollower>();
  /** The attempts whose result files are no longer wanted. */
  readonly #taken = new Set<string>();
  #discardedAt = performance.now();
  #hubFilesReadAt = -Infinity;

  /** `requestSearch` is called when a wrapper has failed, or the hub is done with a job that has no result. */
  constructor(context: EngineContext, sickNodes: SickNodes, requestSearch: () => void) {
    this.#context = context;
    this.#sickNodes = sickNodes;
    this.#requestSearch = requestSearch;
  }

  collect(): void {
    const { attempts, queues } = this.#context;
    for (const attempt of attempts.ended()) {
      const job = queues.unfinished.get(attempt);
      if (!job || takeResult(this.#context, job)) this.#taken.add(attempt);
    }
    const now = performance.now();
    if (now - this.#hubFilesReadAt >= HUB_FILES_EVERY_MS) {
      this.#hubFilesReadAt = now;
      this.#readHubFiles();
    }
    if (now - this.#discardedAt >= DISCARD_EVERY_MS) {
      this.#discardedAt = now;
      this.#discard();
    }
  }

  /**
   * Deletes the result files that are safely in the event log, so that looking for new ones costs the same however many
   * there have been.
   */
  #discard(): void {
    this.#context.queues.eventLog.sync();
    for (const attempt of this.#taken) this.#context.attempts.discardResult(attempt);
    this.#taken.clear();
  }

  #readHubFiles(): void {
    const { dir } = this.#context.attempts;
    // para.results is where a hub that has restarted reports the jobs that it found running.
    for (const path of [...readdirSync(`${dir}/hub`).map((name) => `${dir}/hub/${name}`), `${dir}/para.results`]) {
      const follower = this.#followers.get(path) ?? new LineFollower(path, 4 * KiB);
      this.#followers.set(path, follower);
      follower.read((text) => this.#takeHubLine(path, text));
    }
  }

  #takeHubLine(path: string, text: string): void {
    const { attempts, queues } = this.#context;
    const line = parseResultLine(text);
    const attempt = line && attempts.attemptIn(line.command);
    if (!line || !attempt) return;
    this.#sickNodes.noteResult(path, line);
    if (line.status !== 0) this.#requestSearch();
    const job = queues.unfinished.get(attempt);
    if (!job || takeResult(this.#context, job)) return;
    const claim = line.status === 0 ? null : attempts.stateOf(attempt, 0);
    if (claim && isAbout(line, claim)) queues.finish(job, job.state === "stopping" ? null : endingFrom(line));
    else if (job.state === "open") this.#requestSearch();
  }
}
