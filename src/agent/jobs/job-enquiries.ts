// What the agent asks a scheduler about one job, and when.
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../core/sampling/summary.js";
import type { Enquirer } from "./enquirer.js";
import type { Report } from "./informants.js";
import { clipped } from "./job-facts.js";

/** The delays between questions to a scheduler that has not answered. The last is repeated. */
const DELAYS_MS = [1000, 3000, 10_000, 30_000, 60_000];
/** The script of a shorter job is not asked for, so that a stream of them does not burden the scheduler. */
const SCRIPT_FROM_MS = 1000;
const MOST_STEP_NAMES = 1000;

export interface Enquired {
  readonly job: Job;
  readonly ageMs: number;
  takeReport(report: Report): void;
  amend(facts: Partial<Job>): void;
}

export class JobEnquiries {
  readonly #enquirer: Enquirer;
  readonly #subject: Enquired;
  readonly #stepNames: Map<string, string>;
  /** Settles once the job has been reported, or has stopped. */
  readonly #reported: Promise<unknown>;
  /** The question about the script, while that is under way. */
  #script: Promise<unknown> | undefined;
  #hasScript = false;
  #awaitsStepNames = false;
  #isStopped = false;
  #isOver = false;

  constructor(enquirer: Enquirer, subject: Enquired, mayHaveGpus: boolean) {
    this.#enquirer = enquirer;
    this.#subject = subject;
    this.#stepNames = new Map(Object.entries(subject.job.stepNames ?? {}));
    this.#reported = this.#insist(() => this.#askForReport());
    if (mayHaveGpus && !subject.job.gpuIds) void this.#reported.then(() => this.#insist(() => this.#askForGpus()));
  }

  /** Is told that the job's script runs on this node. */
  async readScript(): Promise<void> {
    if (this.#hasScript || !this.#enquirer.canAsk(this.#subject.job)) return;
    this.#hasScript = true;
    await this.#reported;
    await sleep(Math.max(SCRIPT_FROM_MS - this.#subject.ageMs, 0), null, { ref: false });
    await this.#insist(() => (this.#script = this.#askForScript()));
  }

  /** The scheduler forgets a step when it ends. */
  async nameSteps(): Promise<void> {
    if (this.#awaitsStepNames || this.#stepNames.size >= MOST_STEP_NAMES) return;
    this.#awaitsStepNames = true;
    await this.#reported;
    this.#awaitsStepNames = false;
    const names = this.#isStopped ? undefined : await this.#enquirer.stepNames(this.#subject.job);
    if (this.#isOver) return;
    for (const [phase, name] of Object.entries(names ?? {})) {
      if (this.#stepNames.size < MOST_STEP_NAMES) this.#stepNames.set(phase, clipped(name));
    }
    // The recording gets all the names each time, so that is done only when they have grown by a part.
    if (this.#stepNames.size > 1.2 * Object.keys(this.#subject.job.stepNames ?? {}).length) this.#storeStepNames();
  }

  /** Begins no more questions. The answers to those that are under way still count. */
  stop(): void {
    this.#isStopped = true;
  }

  /** Gives the scheduler's word on how the job ended. No answer counts after it. */
  async finish(): Promise<Report | undefined> {
    const [report] = await Promise.all([this.#enquirer.lastReport(this.#subject.job), this.#script]);
    this.#storeStepNames();
    this.#isOver = true;
    return report;
  }

  /** `ask` says whether it got an answer. */
  async #insist(ask: () => Promise<boolean>): Promise<void> {
    for (let attempt = 0; !this.#isStopped && this.#enquirer.canAsk(this.#subject.job); attempt++) {
      if (await ask()) return;
      await sleep(DELAYS_MS[attempt] ?? DELAYS_MS.at(-1), null, { ref: false });
    }
  }

  async #askForReport(): Promise<boolean> {
    const report = await this.#enquirer.report(this.#subject.job);
    // PBS makes the cgroup before its server has the job as running.
    if (!report || report.ending === "requeued") return false;
    if (!this.#isOver) this.#subject.takeReport(report);
    return true;
  }

  async #askForGpus(): Promise<boolean> {
    const gpuIds = await this.#enquirer.gpus(this.#subject.job);
    if (gpuIds?.length && !this.#isStopped) this.#subject.amend({ gpuIds });
    return gpuIds !== undefined;
  }

  async #askForScript(): Promise<boolean> {
    const facts = await this.#enquirer.script(this.#subject.job);
    if (facts) this.#subject.amend(facts);
    return facts !== undefined;
  }

  #storeStepNames(): void {
    if (this.#stepNames.size > 0) this.#subject.amend({ stepNames: Object.fromEntries(this.#stepNames) });
  }
}
