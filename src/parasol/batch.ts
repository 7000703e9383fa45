// A run of jobs on Parasol, as the library and the command both see it.
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { errnoName, hasCode, JobgaugeError, messageOf } from "../base/errors.js";
import { claimStateFolder, type StateFolder } from "../base/files/state-folder.js";
import { printable } from "../base/printable.js";
import type { EngineContext } from "./engine/context.js";
import { Engine } from "./engine/engine.js";
import { JobQueues } from "./engine/job-queues.js";
import { Waiters } from "./engine/waiters.js";
import { attemptOf } from "./folder/attempts.js";
import { EventLog } from "./folder/event-log.js";
import { checkFolderName, openRun } from "./folder/run-folder.js";
import { type Capacity, checkFit } from "./hub/capacity.js";
import { Hub } from "./hub/hub.js";
import { type JobRequest, type JobResult, type ParasolJob, resultOf } from "./job.js";
import type { Settings } from "./settings.js";

export interface RunningJob {
  id: string;
  /** The node that runs the job. It is null in the instant before the node has written its claim. */
  host: string | null;
  runSeconds: number;
}

/** A failed system call becomes STATE_UNUSABLE. Any other error is one of ours already, or a bug. */
function explained(error: unknown, dir: string): unknown {
  if (errnoName(error) === undefined) return error;
  return new JobgaugeError("STATE_UNUSABLE", printable(`cannot use ${dir}: ${messageOf(error)}`), { cause: error });
}

function runningJobs({ attempts, queues }: EngineContext): RunningJob[] {
  const [claimed, ended, nowMs] = [attempts.claimed(), new Set(attempts.ended()), attempts.now()];
  return Array.from(queues.sent).flatMap((job) => {
    const attempt = attemptOf(job);
    const seen = claimed.has(attempt) && !ended.has(attempt) ? attempts.stateOf(attempt, nowMs) : null;
    if (!seen?.alive) return [];
    const runMs = seen.startMs === null ? 0 : Math.max(0, Date.now() - seen.startMs);
    return [{ id: job.id, host: seen.host, runSeconds: runMs / 1000 }];
  });
}

/** Checks what can be checked without touching the folder, and gives what the cluster can hold. */
export async function survey({ dir, program, host }: Settings): Promise<Capacity> {
  checkFolderName(resolve(dir));
  try {
    return await new Hub(program, host).capacity();
  } catch (cause) {
    if (!hasCode(cause, "SERVICE_DOWN")) throw cause;
    throw new JobgaugeError(cause.code, `${cause.message}. Start it, or name the host that it runs on.`, { cause });
  }
}

export class Batch {
  readonly #context: EngineContext;
  readonly #engine: Engine;
  readonly #folder: StateFolder;
  readonly #waiters = new Waiters();
  #working: Promise<void> | null = null;
  #closed: Promise<void> | null = null;
  #failure: unknown = null;

  /**
   * Picks up the run that is in the folder, or begins one. No job is sent until `start`. `capacity` is from `survey`.
   */
  static async open(given: Settings, capacity: Capacity): Promise<Batch> {
    const settings = { ...given, dir: resolve(given.dir), launcher: resolve(given.launcher) };
    const hub = new Hub(settings.program, settings.host);
    const folder = await claimStateFolder(settings.dir);
    let eventLog: EventLog | undefined;
    try {
      const attempts = await openRun(hub, settings);
      eventLog = new EventLog(join(attempts.dir, "ledger.jsonl"));
      const batch = new Batch({ settings, hub, attempts, queues: new JobQueues(eventLog), capacity }, folder);
      await batch.#engine.catchUp();
      return batch;
    } catch (error) {
      eventLog?.close();
      folder.release();
      throw explained(error, settings.dir);
    }
  }

  private constructor(context: EngineContext, folder: StateFolder) {
    this.#context = context;
    this.#folder = folder;
    this.#engine = new Engine(context);
  }

  get capacity(): Capacity {
    return this.#context.capacity;
  }

  /** Every job of the run, by id. */
  get jobs(): ReadonlyMap<string, Readonly<ParasolJob>> {
    return this.#context.queues.eventLog.jobs;
  }

  start(): void {
    this.#working ??= this.#engine.work(() => this.#waiters.check()).catch((error: unknown) => this.#fail(error));
  }

  /** Adds a job to the run. It does nothing if the run has this job already, unless that job was killed. */
  async submit(id: string, request: JobRequest): Promise<void> {
    if (this.jobs.get(id)?.state === "stopping") await this.kill([id]);
    this.#requireWorking();
    const known = this.jobs.get(id);
    if (known && known.state !== "killed") {
      if (isDeepStrictEqual([known.request.command, known.request.cwd], [request.command, request.cwd])) return;
      const message = `${this.#folder.dir} already has a job ${id}, with another command or folder. Give this one a new id.`;
      throw new JobgaugeError("BAD_OPTION", printable(message));
    }
    checkFit(this.capacity, request);
    const { maxCpus } = this.#context.settings;
    if (request.cpus > maxCpus) {
      throw new JobgaugeError("REQUEST_REFUSED", `a job with ${request.cpus} CPUs can never fit in maxCpus ${maxCpus}`);
    }
    this.#context.queues.add(id, request);
    this.#engine.wake();
  }

  /** Kills jobs, and returns the ids of the ones that were killed. The others had finished. */
  async kill(ids: readonly string[]): Promise<string[]> {
    this.#requireWorking();
    const jobs = Array.from(new Set(ids), (id) => {
      const job = this.jobs.get(id);
      if (!job) throw new JobgaugeError("BAD_OPTION", printable(`there is no job ${id} in ${this.#folder.dir}`));
      return job;
    });
    const { stopper } = this.#engine;
    try {
      stopper.begin(jobs);
    } catch (error) {
      // The event log may have the intent, and only the next driver can carry it out.
      this.#fail(error);
    }
    this.#engine.wake();
    await this.#waiters.until(() => {
      if (!stopper.hasJobsToWithdraw && jobs.every(({ state }) => state !== "open" && state !== "stopping"))
        return true;
      return this.#requireWorking();
    });
    return jobs.filter(({ state }) => state === "killed").map(({ id }) => id);
  }

  /** Returns the ids of the jobs that have not finished, whether they are held back or on the hub. */
  issued(): string[] {
    return Array.from(this.#context.queues.unfinished.values(), ({ id }) => id);
  }

  running(): RunningJob[] {
    this.#requireWorking();
    try {
      return runningJobs(this.#context);
    } catch (error) {
      throw explained(error, this.#folder.dir);
    }
  }

  /**
   * Waits for the next result. Returns null once the time is up or the batch is closed, and with no time limit, when no
   * job is left to wait for.
   */
  async next(timeoutMs = Infinity): Promise<JobResult | null> {
    const { queues } = this.#context;
    const result = await this.#waiters.until(() => {
      if (this.#closed) return null;
      const job = queues.takeToReport();
      if (job) return this.resultOf(job);
      return timeoutMs === Infinity && queues.unfinished.size === 0 ? null : this.#requireWorking();
    }, timeoutMs);
    return result ?? null;
  }

  resultOf(job: ParasolJob): JobResult {
    return resultOf(job, this.#context.attempts.logOf(job));
  }

  /** Releases the folder, and leaves the jobs as they are for the next driver. */
  close(): Promise<void> {
    this.#engine.close();
    this.#closed ??= this.#release();
    this.#waiters.check();
    return this.#closed;
  }

  async #release(): Promise<void> {
    const { eventLog } = this.#context.queues;
    try {
      await Promise.all([this.#working, this.#engine.stopper.close()]);
      eventLog.sync();
    } finally {
      eventLog.close();
      this.#folder.release();
    }
  }

  /** Stops the driver after an error that it cannot get past. Whoever is waiting, or asks later, gets the error. */
  #fail(error: unknown): void {
    this.#failure ??= explained(error, this.#folder.dir);
    this.#engine.close();
    this.#waiters.check();
  }

  /**
   * Throws if the driver has failed or been closed. Otherwise it returns undefined, which to `Waiters` means "keep
   * waiting".
   */
  #requireWorking(): undefined {
    if (this.#failure !== null) throw this.#failure;
    if (this.#closed) throw new JobgaugeError("ABORT_ERR", "the driver has been closed");
  }
}
