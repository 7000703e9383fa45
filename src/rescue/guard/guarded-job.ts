import { hostname } from "node:os";
import { join } from "node:path";
import type { GuardedStatus, NativeGuard } from "../../base/addon/guard-types.js";
import { fromErrno, messageOf, reasonOf } from "../../base/errors.js";
import { formatBytes } from "../../base/units.js";
import type { CgroupHost } from "../../core/linux/cgroup/host.js";
import { freezerDirFor } from "../../core/linux/cgroup/locate.js";
import { memoryVersion } from "../../core/linux/cgroup/memory-files.js";
import type { Loan, Summary } from "../../core/sampling/summary.js";
import { schedulerNamed } from "../../core/schedulers/jobs.js";
import type { Notifier } from "../mail.js";
import { closingLetter, outcomeLetter, outcomeRemark, type WaitOutcome } from "./letters.js";
import type { JobRecord, Requeue } from "./records.js";
import type { SchedulerClient, Standing } from "./schedulers.js";
import { type GuardSettings, termsFor } from "./settings.js";

/** The delays between tries at asking the scheduler about a job. After the last, it is asked every ten minutes. */
const RETRY_DELAYS_MS = [1000, 5000, 60_000];

export interface GuardCounts {
  loans: number;
  resets: number;
  freezes: number;
  requeues: number;
  errors: number;
}

/** What all of a guard's jobs share. */
export interface GuardContext {
  host: CgroupHost;
  settings: GuardSettings;
  native: NativeGuard;
  counts: GuardCounts;
  clients: Map<string, SchedulerClient>;
  notify: Notifier;
  log: (line: string) => void;
  /** Writes the journal soon, and calls `then` only once that has worked. */
  save(then?: () => void): void;
  /** Writes a requeue in the journal, and then has `act` carry it out. */
  requeue(requeue: Requeue, act: () => Promise<void>): Promise<void>;
  /** Gives the part of the pool that is free, or that other jobs can be expected to give back while this one waits. */
  attainableBytes(job: GuardedJob): number;
}

/** The agent's side of a job. */
export interface Followed {
  readonly id: string;
  readonly user: string | null;
  readonly cpus: number | null;
  showLoan(loan: Loan): void;
}

/** One job in the guard's care. The native thread lends and freezes, on the terms that this class grants it. */
export class GuardedJob {
  readonly record: JobRecord;
  readonly nativeId: number;
  readonly #context: GuardContext;
  #followed: Followed | undefined;
  #status: GuardedStatus;
  #standing: Standing | null = null;
  #remarked: Promise<void> = Promise.resolve();
  #retry: NodeJS.Timeout | undefined;
  #hasEnded = false;

  /** Throws if its cgroup cannot be read. */
  constructor(context: GuardContext, record: JobRecord) {
    const { native, host } = context;
    this.#context = context;
    this.record = record;
    this.nativeId = native.add(record.place.dir, memoryVersion(host));
    this.#grant(true);
    if (record.freezer && !record.isLetGo) native.setFreezer(this.nativeId, record.freezer);
    this.#status = native.status(this.nativeId);
    void this.#enquire(0);
  }

  /** The status as of the last `catchUp`. */
  get status(): GuardedStatus {
    return this.#status;
  }

  /** The id that users know. The record has the one in the job's cgroup. */
  get id(): string {
    return this.#followed?.id ?? this.record.id;
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  get mayBeFrozen(): boolean {
    return this.record.freezer !== null && !this.record.isLetGo;
  }

  get cpus(): number | null {
    return this.#followed?.cpus ?? null;
  }

  follow(followed: Followed): void {
    this.#followed = followed;
    this.#showLoan();
  }

  /** Takes in what the native thread has done and seen. */
  catchUp(): void {
    const { native, counts } = this.#context;
    const before = this.#status;
    const now = native.status(this.nativeId);
    const { hasTerms, limitBytes, lentBytes, neededBytes } = now;
    const usage = `it uses ${formatBytes(neededBytes)}, and its limit is ${formatBytes(limitBytes ?? 0)}`;
    this.#status = now;
    if (now.resets > before.resets) {
      counts.resets += now.resets - before.resets;
      this.log(`the loan has ended, because its limit was written again; ${usage}`);
    }
    if (lentBytes > (now.resets > before.resets ? 0 : before.lentBytes)) {
      counts.loans++;
      this.log(`${formatBytes(lentBytes)} is on loan to it; ${usage}`);
    }
    if (now.errno !== 0 && now.errno !== before.errno) this.fail("cannot write to its cgroup", fromErrno(now.errno));
    if (now.shortage !== before.shortage && now.shortage !== "none" && now.errno === 0) {
      if (now.shortage === "at-ceiling") this.log(`it has reached its ceiling; ${usage}`);
      else if (!now.isFrozen) this.log(`the pool is empty, and it may not be frozen; ${usage}`);
    }
    if (now.peakLentBytes > this.record.peakLentBytes) this.update({ peakLentBytes: now.peakLentBytes });
    if (!hasTerms && limitBytes !== null) this.update({ requestedBytes: limitBytes }, () => this.#grant(false));
  }

  /** `then` follows once the change is in the journal. */
  update(change: Partial<JobRecord>, then?: () => void): void {
    Object.assign(this.record, change);
    this.#showLoan();
    this.#context.save(() => this.#hasEnded || then?.());
  }

  /** Asks the job's scheduler about it. Gives null if the guard has no client for that scheduler. */
  async standing(): Promise<Standing | null> {
    this.#standing = (await this.#context.clients.get(this.record.scheduler)?.standing(this.record.id)) ?? null;
    return this.#standing;
  }

  log(what: string): void {
    this.#context.log(`job ${this.id}: ${what}`);
  }

  fail(what: string, error: unknown): void {
    this.#context.counts.errors++;
    this.log(`${what}: ${reasonOf(error)}`);
  }

  tell(outcome: WaitOutcome, reason: string): void {
    this.log(`${outcome}; it ${reason}`);
    this.#mail(outcomeLetter(this.id, hostname(), outcome, reason));
    if (this.#context.settings.dryRun || !this.#standing?.remark) return;
    this.#remarked = this.#remarked
      // The owner may have changed the comment since the job began. For any other outcome, the scheduler has just been asked.
      .then(() => (outcome === "frozen" ? this.standing() : this.#standing))
      .then((standing) => standing?.remark?.(outcomeRemark(outcome, reason)))
      .catch((error: unknown) => this.log(`cannot set its comment: ${reasonOf(error)}`));
  }

  /** Stops asking about the job, because the guard is closing or the job has gone. */
  stop(): void {
    this.#hasEnded = true;
    clearTimeout(this.#retry);
  }

  /** The job's summary is still to be made, and must show the whole loan. */
  end(filed: Promise<Summary>): void {
    const { record } = this;
    record.peakLentBytes = Math.max(record.peakLentBytes, this.#context.native.status(this.nativeId).peakLentBytes);
    this.update(this.endOfWait());
    void filed.then((summary) => summary.job?.loan && this.#mail(closingLetter(this.id, summary, summary.job.loan)));
  }

  endOfWait(): Partial<JobRecord> {
    const { frozenSeconds, waitingSinceMs } = this.record;
    const waitedMs = Math.max(Date.now() - (waitingSinceMs ?? Infinity), 0);
    return { waitingSinceMs: null, frozenSeconds: frozenSeconds + waitedMs / 1000 };
  }

  #grant(mayHaveLoan: boolean): void {
    const { native, settings } = this.#context;
    const { requestedBytes } = this.record;
    if (requestedBytes !== null)
      native.setTerms(this.nativeId, termsFor(requestedBytes, this.cpus, settings), mayHaveLoan);
  }

  /** Until its scheduler has said that it is on this node alone, a job is never frozen. */
  async #enquire(attempt: number): Promise<void> {
    const { host, native, settings } = this.#context;
    try {
      const standing = await this.standing();
      if (this.#hasEnded || !standing) return;
      const { state, spansNodes } = standing;
      // PBS makes the cgroup before its server has the job as running.
      if (state === "ending") throw new Error("its scheduler does not have it as running");
      // The job's CPUs are known by now.
      if (this.#status.hasTerms) this.#grant(false);
      if (spansNodes || this.record.isLetGo) return;
      const dir = freezerDirFor(host, this.record.place);
      if (dir === null) throw new Error("it has no freezer cgroup");
      const marker = join(settings.stateDir, `frozen-${this.record.inode}`);
      const stepsOnly = schedulerNamed(this.record.scheduler)?.stepsAmong !== undefined;
      const freezer = { version: memoryVersion(host), dir, stepsOnly, marker };
      this.update({ freezer }, () => this.record.isLetGo || native.setFreezer(this.nativeId, freezer));
    } catch (error) {
      if (this.#hasEnded) return;
      if (attempt === 1) this.fail("it can get a loan, and for now cannot be frozen", messageOf(error));
      this.#retry = setTimeout(() => void this.#enquire(attempt + 1), RETRY_DELAYS_MS[attempt] ?? 600_000).unref();
    }
  }

  #showLoan(): void {
    const { requestedBytes, peakLentBytes: peakBytes, frozenSeconds } = this.record;
    if (this.#context.settings.dryRun || requestedBytes === null || peakBytes + frozenSeconds === 0) return;
    this.#followed?.showLoan({ requestedBytes, peakBytes, frozenSeconds });
  }

  #mail(letter: { subject: string; body: string }): void {
    const { settings, notify } = this.#context;
    const addresses = this.#standing?.addresses ?? [];
    if (!settings.dryRun) void notify({ user: this.#followed?.user ?? null, addresses, ...letter });
  }
}
