// Kills jobs, and makes sure of it. The hub sends one SIGTERM and forgets the job, which proves nothing. So a job
// counts as killed only when its attempt can no longer start, when its wrapper says that every process has gone, or
// when the wrapper itself is dead.
import { hasCode } from "../../base/errors.js";
import { attemptOf } from "../folder/attempts.js";
import type { ParasolJob } from "../job.js";
import { type EngineContext, takeResult } from "./context.js";
import { withdraw } from "./withdraw.js";

export class Stopper {
  readonly #context: EngineContext;
  /** The jobs being killed that have yet to be taken off the hub. */
  #listed: ParasolJob[] = [];
  /** The jobs that have been taken off the hub, and have yet to be seen dead. */
  #dying: ParasolJob[] = [];

  /** Carries on with what an earlier driver was killing. */
  constructor(context: EngineContext) {
    this.#context = context;
    this.#cancel(Array.from(context.queues.sent).filter(({ state }) => state === "stopping"));
  }

  get hasJobsToWithdraw(): boolean {
    return this.#listed.length > 0;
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
    this.#cancel(offered);
  }

  async poll(): Promise<void> {
    if (this.hasJobsToWithdraw) await this.#withdraw();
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

  #cancel(jobs: ParasolJob[]): void {
    for (const job of jobs) this.#context.attempts.cancel(attemptOf(job));
    this.#listed = this.#listed.concat(jobs);
  }

  async #withdraw(): Promise<void> {
    const { hub, attempts, settings } = this.#context;
    const jobs = [...this.#listed];
    const names = new Set(jobs.map(attemptOf));
    try {
      await withdraw(hub, attempts, (attempt) => names.has(attempt));
    } catch (error) {
      if (!hasCode(error, "SERVICE_DOWN")) throw error;
      settings.warn(`${error.message}. The killed jobs may stay in its lists, but none will go on running.`);
    }
    this.#listed = this.#listed.slice(jobs.length);
    this.#dying = this.#dying.concat(jobs);
  }
}
