// Finds out what the scripts of jobs demand. It leaves the files to reader.ts, so the agent waits for no file server.
import { messageOf } from "../../base/errors.js";
import { scriptReaderPath } from "../../base/package-files.js";
import { runProgram } from "../../base/program.js";
import { batched } from "../../clients/batched.js";
import type { Job } from "../../core/sampling/summary.js";
import type { OwnScript, ScriptFacts } from "../../core/schedulers/scheduler.js";

export interface ScriptsToFollow extends OwnScript {
  uid: number;
  /** The folder in /proc of one of the job's processes, or null if it has none. */
  processDir: string | null;
}

/** A reader takes as long to start as ten questions to a scheduler take. */
const LEAST_GAP_MS = 5000;
const TIMEOUT_MS = 10_000;
/** Jobs can come faster than their scripts can be asked for. */
const MOST_AWAITED = 200;
const MOST_ARRAYS = 100;

type Warn = (problem: string, example?: string) => void;

/** Each user has a reader of their own, whose failure leaves out only their jobs. */
async function follow(all: ScriptsToFollow[], signal: AbortSignal, warn: Warn) {
  const found = new Map<ScriptsToFollow, ScriptFacts | undefined>();
  for (const uid of new Set(all.map((job) => job.uid))) {
    const jobs = all.filter((job) => job.uid === uid);
    try {
      const options = { input: JSON.stringify(jobs), cwd: "/", timeoutMs: TIMEOUT_MS, signal };
      const facts: ScriptFacts[] = JSON.parse(
        await runProgram(process.execPath, [scriptReaderPath, `${uid}`], options),
      );
      for (const [index, job] of jobs.entries()) found.set(job, facts[index]);
    } catch (error) {
      if (!signal.aborted) warn("cannot read the scripts of a job, so its request may be a guess", messageOf(error));
    }
  }
  return found;
}

export class JobScripts {
  readonly #askForOwn: (job: Job) => Promise<OwnScript | undefined>;
  readonly #follow: (job: ScriptsToFollow) => Promise<ScriptFacts | undefined>;
  /** The elements of an array have the same scripts. */
  readonly #ofArrays = new Map<string, Promise<ScriptFacts | undefined>>();
  #awaited = 0;

  constructor(askForOwn: (job: Job) => Promise<OwnScript | undefined>, signal: AbortSignal, warn: Warn) {
    this.#askForOwn = askForOwn;
    this.#follow = batched((jobs: ScriptsToFollow[]) => follow(jobs, signal, warn), {
      leastGapMs: LEAST_GAP_MS,
      signal,
    });
  }

  /** Gives undefined if they cannot be read now. */
  async read(job: Job, processDir: string | null): Promise<ScriptFacts | undefined> {
    if (job.arrayId === null) return this.#readAfresh(job, processDir);
    const array = `${job.scheduler} ${job.uid} ${job.arrayId}`;
    const reading = this.#ofArrays.get(array) ?? this.#readAfresh(job, processDir);
    if (this.#ofArrays.size >= MOST_ARRAYS) this.#ofArrays.clear();
    this.#ofArrays.set(array, reading);
    const facts = await reading;
    if (!facts) this.#ofArrays.delete(array);
    return facts;
  }

  async #readAfresh(job: Job, processDir: string | null): Promise<ScriptFacts | undefined> {
    if (typeof job.uid !== "number" || this.#awaited >= MOST_AWAITED) return undefined;
    this.#awaited++;
    const own = await this.#askForOwn(job);
    // PBS removes the script of a job that has ended.
    const hasLead = own && (own.text || own.workDir || processDir);
    const facts = hasLead ? await this.#follow({ ...own, uid: job.uid, processDir }).catch(() => undefined) : undefined;
    this.#awaited--;
    return facts;
  }
}
