// Kills jobs, and makes sure of it. The hub sends one SIGTERM and forgets the job, which proves nothing. So a job
// counts as killed only when its attempt can no longer start, when its wrapper says that every process has gone, or
// when the wrapper itself is dead.
import { setMaxListeners } from "node:events";
import { hasCode } from "../../base/errors.js";
import { attemptOf } from "../folder/attempts.js";
import type { ParasolJob } from "../job.js";
import { type EngineContext, takeResult } from "./context.js";
import { Withdrawal } from "./withdraw.js";

export class Stopper {
  readonly #context: EngineContext;
  readonly #wake: () => void;
  readonly #closing = new AbortController();
  /** The jobs being killed whose withdrawal has yet to begin, and the attempts among them that have a claim. */
  #waiting: { jobs: ParasolJob[]; started: string[] } = { jobs: [], started: [] };
  /** The withdrawals under way. They wait for jobs to end, so they run beside the engine's loop. None rejects. */
  readonly #withdrawals = new Set<Promise<void>>();
  /** The jobs that have been taken off the hub, and have yet to be seen dead. */
  #dying: ParasolJob[] = [];
  #failure: unknown = null;

  /** Carries on with what an earlier driver was killing. `wake` is called when there is a reason to `poll`. */
  constructor(context: EngineContext, wake: () => void) {
    this.#context = context;
    this.#wake = wake;
    // Every withdrawal under way listens to the signal.
    setMaxListeners(0, this.#closing.signal);
    this.#forbid(Array.from(context.queues.sent).filter(({ state }) => state === "stopping"));
  }

  get hasJobsToWithdraw(): boolean {
    return this.#waiting.jobs.length > 0 || this.#withdrawals.size > 0;
  }

  begin(jobs: ParasolJob[]): void {
    const { queues } = this.#context;
    const offered: ParasolJob[] = [];
    for (const job of jobs) {
      if (job.state !== "open") continue;
      if (queues.wasOffered(job)) offered.push(queues.eventLog.record({ event: "stopping", id: job.id }));
      else queues.finish(job, null);
    }
    queues.eventLog.sync();
    this.#forbid(offered);
  }

  /** Call this only between submissions, or a job could reach the hub after it was looked for there. */
  poll(): void {
    if (this.#failure !== null) throw this.#failure;
    this.#withdrawWaiting();
    if (this.#dying.length === 0) return;
    const { attempts, queues } = this.#context;
    const nowMs = attempts.now();
    for (const job of this.#dying) {
      if (job.state !== "stopping") continue;
      // The heartbeat is read before the result: a wrapper that has fallen silent by ending has written its result by
      // then.
      const alive = attempts.stateOf(attemptOf(job), nowMs)?.alive;
      if (!takeResult(this.#context, job) && !alive) queues.finish(job, null);
    }
    this.#dying = this.#dying.filter(({ state }) => state === "stopping");
  }

  /** Tells the running jobs to stop, and leaves the rest of each kill to the next driver. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#withdrawWaiting();
    await Promise.all(this.#withdrawals);
  }

  #forbid(jobs: ParasolJob[]): void {
    for (const job of jobs) {
      this.#waiting.jobs.push(job);
      if (!this.#context.attempts.forbid(attemptOf(job))) this.#waiting.started.push(attemptOf(job));
    }
  }

  #withdrawWaiting(): void {
    const { jobs, started } = this.#waiting;
    if (jobs.length === 0) return;
    this.#waiting = { jobs: [], started: [] };
    const withdrawal: Promise<void> = this.#withdraw(jobs, started)
      .catch((error: unknown) => {
        this.#failure ??= error;
      })
      .finally(() => {
        this.#withdrawals.delete(withdrawal);
        this.#wake();
      });
    this.#withdrawals.add(withdrawal);
  }

  async #withdraw(jobs: ParasolJob[], started: string[]): Promise<void> {
    const { hub, attempts, settings } = this.#context;
    try {
      await new Withdrawal(hub, attempts, jobs.map(attemptOf), this.#closing.signal).kill(started);
    } catch (error) {
      if (!hasCode(error, "SERVICE_DOWN")) throw error;
      settings.warn(`${error.message}. The killed jobs may stay in its lists, but none will go on running.`);
    }
    this.#dying = this.#dying.concat(jobs);
  }
}
