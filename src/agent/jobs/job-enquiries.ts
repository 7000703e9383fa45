// What the agent asks a scheduler about one job, and when.
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../core/sampling/summary.js";
import { ofSubmitLine } from "../../core/schedulers/slurm-timing.js";
import type { Enquirer } from "./enquirer.js";
import type { Report } from "./informants.js";
import { clipped, mayHaveCompleted } from "./job-facts.js";

/** The delays between questions to a scheduler that has not answered. The last is repeated. */
const DELAYS_MS = [1000, 3000, 10_000, 30_000, 60_000];
/** Each node of a job asks for its script, and they spread their questions over this much time for each. */
const SPREAD_MS = 20;
const MOST_STEP_NAMES = 1000;

export interface Enquired {
  readonly job: Job;
  /** Gives the folder in /proc of the first of the owner's processes, or null if there is none. */
  findProcess(): string | null;
  takeReport(report: Report, isLast?: boolean): void;
  amend(facts: Partial<Job>): void;
}

export class JobEnquiries {
  readonly #enquirer: Enquirer;
  readonly #subject: Enquired;
  readonly #stepNames: Map<string, string>;
  /** Settles once the job has been reported, or has stopped. */
  readonly #reported: Promise<unknown>;
  /** The latest question about the scripts. */
  #scripts: Promise<unknown> | undefined;
  #hostCount = 1;
  #awaitsStepNames = false;
  #isStopped = false;
  #isOver = false;

  constructor(enquirer: Enquirer, subject: Enquired, mayHaveGpus: boolean) {
    this.#enquirer = enquirer;
    this.#subject = subject;
    this.#stepNames = new Map(Object.entries(subject.job.stepNames ?? {}));
    this.#reported = this.#insist(() => this.#askForReport());
    if (mayHaveGpus && !subject.job.gpuIds) void this.#reported.then(() => this.#insist(() => this.#askForGpus()));
    if (!subject.job.areScriptsRead) void this.#readScripts();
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

  /** Takes the scheduler's word on how the job ended. No other answer counts after it. */
  async finish(): Promise<void> {
    const [report] = await Promise.all([this.#enquirer.lastReport(this.#subject.job), this.#scripts]);
    this.#storeStepNames();
    this.#isOver = true;
    if (report) this.#subject.takeReport(report, true);
    const { job } = this.#subject;
    if (!job.areScriptsRead && mayHaveCompleted(job)) await this.#askForScripts(null);
  }

  async readSubmitLine(): Promise<void> {
    const line = await this.#enquirer.submitLine(this.#subject.job);
    this.#subject.amend(ofSubmitLine(line, this.#subject.job));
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
    this.#hostCount = report.hostCount;
    if (!this.#isOver) this.#subject.takeReport(report);
    return true;
  }

  async #askForGpus(): Promise<boolean> {
    const gpuIds = await this.#enquirer.gpus(this.#subject.job);
    if (gpuIds?.length && !this.#isStopped) this.#subject.amend({ gpuIds });
    return gpuIds !== undefined;
  }

  /** A process of the job has the variables and the working folder that lead to its scripts, so this waits for one. */
  async #readScripts(): Promise<void> {
    await this.#reported;
    await sleep(Math.random() * Math.min((this.#hostCount - 1) * SPREAD_MS, 60_000), null, { ref: false });
    await this.#insist(async () => {
      const processDir = this.#subject.findProcess();
      if (processDir) await (this.#scripts = this.#askForScripts(processDir));
      return this.#subject.job.areScriptsRead === true;
    });
  }

  async #askForScripts(processDir: string | null): Promise<void> {
    const facts = await this.#enquirer.scripts.read(this.#subject.job, processDir);
    // While the job has a process, there will be another attempt.
    if (facts || !processDir) this.#subject.amend({ ...facts, areScriptsRead: facts !== undefined });
  }

  #storeStepNames(): void {
    if (this.#stepNames.size > 0) this.#subject.amend({ stepNames: Object.fromEntries(this.#stepNames) });
  }
}
