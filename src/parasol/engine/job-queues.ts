// Which jobs are held back, which are with the hub, and which results have yet to be handed over.
import { attemptOf } from "../folder/attempts.js";
import type { EventLog } from "../folder/event-log.js";
import type { JobEnding, JobRequest, ParasolJob } from "../job.js";
import { Queue } from "./queue.js";

export class JobQueues {
  readonly eventLog: EventLog;
  readonly #unfinished = new Map<string, ParasolJob>();
  readonly #sent = new Set<ParasolJob>();
  /** The jobs of which the hub may have a copy, whether or not it said so. */
  readonly #offered = new WeakSet<ParasolJob>();
  /**
   * The jobs that wait to be sent. The queue may also have jobs that have since been sent or have finished, which are
   * dropped when their turn comes.
   */
  readonly #held = new Queue<ParasolJob>();
  readonly #unreported = new Queue<ParasolJob>();
  #sentCpus = 0;
  #finishedCount = 0;

  /** What an earlier driver left unfinished counts as sent, until a search shows otherwise. */
  constructor(eventLog: EventLog) {
    this.eventLog = eventLog;
    for (const job of eventLog.jobs.values()) {
      if (job.state === "ended") this.#unreported.push(job);
      if (job.state !== "open" && job.state !== "stopping") continue;
      this.#unfinished.set(attemptOf(job), job);
      this.#markSent(job);
    }
  }

  /** The unfinished jobs, by the name of their current attempt. */
  get unfinished(): ReadonlyMap<string, ParasolJob> {
    return this.#unfinished;
  }

  get sent(): ReadonlySet<ParasolJob> {
    return this.#sent;
  }

  /** How many jobs have finished since this driver opened the run. */
  get finishedCount(): number {
    return this.#finishedCount;
  }

  wasOffered(job: ParasolJob): boolean {
    return this.#offered.has(job);
  }

  add(id: string, request: JobRequest): void {
    const job = this.eventLog.record({ event: "submitted", id, request });
    this.#unfinished.set(attemptOf(job), job);
    this.#held.push(job);
  }

  /**
   * Takes held jobs in order while their CPUs fit in `maxCpus`. A job that an earlier driver accepted with more CPUs
   * than that is sent alone.
   */
  takeToSend(most: number, maxCpus: number): ParasolJob[] {
    const jobs: ParasolJob[] = [];
    for (let job; jobs.length < most && (job = this.#held.shift()); ) {
      if (job.state !== "open" || this.#sent.has(job)) continue;
      if (this.#sentCpus > 0 && this.#sentCpus + job.request.cpus > maxCpus) {
        this.#held.pushFront(job);
        break;
      }
      this.#markSent(job);
      jobs.push(job);
    }
    return jobs;
  }

  /**
   * Holds jobs again, to be sent before any other and in this order. They keep their attempts, so none can run twice.
   */
  putBack(jobs: ParasolJob[]): void {
    for (const job of jobs.toReversed()) {
      if (job.state === "open" && this.#release(job)) this.#held.pushFront(job);
    }
  }

  /** Gives a new attempt to a job that started and was lost. */
  retry(job: ParasolJob): void {
    const lost = attemptOf(job);
    this.eventLog.record({ event: "lost", id: job.id });
    this.#unfinished.delete(lost);
    this.#unfinished.set(attemptOf(job), job);
    this.putBack([job]);
  }

  /** Records the end of a job. A null `ending` means that it was killed, and has no result. */
  finish(job: ParasolJob, ending: JobEnding | null): void {
    this.eventLog.record(ending ? { event: "ended", id: job.id, ending } : { event: "killed", id: job.id });
    this.#unfinished.delete(attemptOf(job));
    this.#release(job);
    this.#finishedCount++;
    if (ending) this.#unreported.push(job);
  }

  takeToReport(): ParasolJob | undefined {
    const job = this.#unreported.shift();
    return job && this.eventLog.record({ event: "reported", id: job.id });
  }

  #markSent(job: ParasolJob): void {
    this.#sent.add(job);
    this.#offered.add(job);
    this.#sentCpus += job.request.cpus;
  }

  #release(job: ParasolJob): boolean {
    const wasSent = this.#sent.delete(job);
    if (wasSent) this.#sentCpus -= job.request.cpus;
    return wasSent;
  }
}
