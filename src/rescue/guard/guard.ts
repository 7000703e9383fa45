import { rmSync } from "node:fs";
import { addon } from "../../base/addon/load.js";
import { messageOf } from "../../base/errors.js";
import { claimStateFolder, type StateFolder } from "../../base/files/state-folder.js";
import { printable } from "../../base/printable.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import { bootId } from "../../core/linux/proc/process.js";
import type { Summary } from "../../core/sampling/summary.js";
import { type Followed, type GuardContext, type GuardCounts, GuardedJob } from "./guarded-job.js";
import { type GuardJournal, guardJournal, type JobRecord, survivorsIn, thawIfOurs } from "./records.js";
import { schedulersOf } from "./schedulers.js";
import type { GuardSettings } from "./settings.js";
import { Wait } from "./wait.js";

const REVIEW_MS = 500;

type Given = Pick<GuardContext, "host" | "settings" | "notify" | "log"> & { pbs: PbsSettings };

export type Enrolment = Pick<JobRecord, "id" | "scheduler" | "place" | "inode">;

export interface GuardView {
  settings: GuardSettings;
  counts: GuardCounts;
  lentBytes: number;
  jobs: { id: string; hasTerms: boolean; mayBeFrozen: boolean; lentBytes: number; isFrozen: boolean }[];
}

/** Lends a node's spare memory to jobs that are about to outgrow their limits, and freezes those that must wait for it. */
export class Guard {
  readonly #context: GuardContext;
  readonly #folder: StateFolder;
  readonly #journal: GuardJournal;
  readonly #bootId: string;
  /** The jobs, by the inode of their cgroup. */
  readonly #jobs = new Map<number, GuardedJob>();
  readonly #byNativeId = new Map<number, GuardedJob>();
  /** The waits of the frozen jobs, the longest first. */
  readonly #waits = new Map<GuardedJob, Wait>();
  readonly #timer: NodeJS.Timeout;
  #afterSave: (() => void)[] = [];
  #save: "done" | "soon" | "failing" = "done";
  #isClosed = false;

  /** Throws STATE_LOCKED, STATE_UNUSABLE or FORMAT_TOO_NEW. */
  static async start({ settings, log, ...rest }: Given): Promise<Guard> {
    const folder = await claimStateFolder(settings.stateDir);
    try {
      const prefix = settings.dryRun ? "guard (dry run)" : "guard";
      const context = { ...rest, settings: { ...settings, stateDir: folder.dir } };
      return new Guard({ ...context, log: (line) => log(printable(`${prefix}: ${line}`)) }, folder);
    } catch (error) {
      folder.release();
      throw error;
    }
  }

  private constructor({ pbs, ...given }: Given, folder: StateFolder) {
    const { host, settings } = given;
    this.#folder = folder;
    this.#journal = guardJournal(folder.dir);
    this.#bootId = bootId(host.procDir);
    const survivors = survivorsIn(this.#journal, this.#bootId);
    const native = new (addon().Guard)(() => this.catchUp(), settings.dryRun);
    const counts = { loans: 0, resets: 0, freezes: 0, requeues: 0, errors: 0 };
    this.#context = {
      ...given,
      ask: schedulersOf(settings, pbs),
      native,
      counts,
      save: (then) => this.#saveSoon(then),
    };
    // Every earlier loan is counted before there is anything to lend.
    const jobs = survivors.flatMap((record) => this.#add(record) ?? []);
    native.setPoolSize(settings.poolBytes ?? 0);
    for (const job of jobs) this.#thawInherited(job);
    this.#timer = setInterval(() => this.#review(), REVIEW_MS).unref();
  }

  /** The CPU clock of the guard's native thread. The agent leaves it out of its CPU budget. */
  get cpuClock(): number {
    return this.#context.native.cpuClock();
  }

  enrol(enrolment: Enrolment, followed: Followed): void {
    const fresh = {
      requestedBytes: null,
      peakLentBytes: 0,
      frozenSeconds: 0,
      freezer: null,
      waitingSinceMs: null,
      isLetGo: false,
    };
    (this.#jobs.get(enrolment.inode) ?? this.#add({ ...enrolment, ...fresh }))?.follow(followed);
  }

  /** Lets go of a job whose cgroup has gone, and calls `file` once. */
  end(inode: number, file: () => Summary): void {
    const job = this.#jobs.get(inode);
    if (!job) {
      file();
      return;
    }
    job.end(file);
    job.stop();
    this.#context.native.remove(job.nativeId);
    this.#jobs.delete(inode);
    this.#byNativeId.delete(job.nativeId);
    this.#waits.delete(job);
    if (job.record.freezer) rmSync(job.record.freezer.marker, { force: true });
    if (job.status.lentBytes > 0) this.#review();
  }

  /** Takes in what the native thread has done. */
  catchUp(): void {
    if (this.#isClosed) return;
    for (const id of this.#context.native.news()) {
      const job = this.#byNativeId.get(id);
      if (!job) continue;
      job.catchUp();
      if (!job.status.isFrozen) this.#waits.delete(job);
      else if (job.record.waitingSinceMs === null || !this.#waits.has(job))
        this.#waits.set(job, new Wait(this.#context, job));
    }
  }

  view(): GuardView {
    const { settings, counts, native } = this.#context;
    const jobs = Array.from(this.#jobs.values(), ({ record, status, mayBeFrozen }) => ({
      ...status,
      id: record.id,
      mayBeFrozen,
    }));
    return { settings, counts, lentBytes: native.lentBytes(), jobs };
  }

  /** Thaws what it has frozen. Loans stay, for the next guard to count. */
  close(): void {
    clearInterval(this.#timer);
    for (const job of this.#jobs.values()) job.stop();
    for (const job of this.#waits.keys()) job.log("thawed, because the guard is stopping");
    this.#context.native.close();
    this.#saveNow();
    this.#isClosed = true;
    this.#folder.release();
  }

  #add(record: JobRecord): GuardedJob | null {
    try {
      const job = new GuardedJob(this.#context, record);
      this.#jobs.set(record.inode, job);
      this.#byNativeId.set(job.nativeId, job);
      return job;
    } catch (error) {
      this.#context.counts.errors++;
      this.#context.log(`job ${record.id} is unguarded: ${messageOf(error)}`);
      return null;
    }
  }

  /** Thaws a job that the last guard froze. If it is still short, it is frozen again at once, and its wait goes on. */
  #thawInherited(job: GuardedJob): void {
    try {
      const { native } = this.#context;
      // This lends what can be lent, before the job moves.
      native.thaw(job.nativeId);
      if (thawIfOurs(job.record)) job.log("thawed, because the guard that froze it is gone");
      // The native thread may have frozen it in between, and must not take it to be frozen still.
      native.thaw(job.nativeId);
    } catch (error) {
      job.fail("it is still frozen", error);
    }
  }

  #review(): void {
    if (this.#save === "failing") this.#saveNow();
    for (const [job, wait] of this.#waits) if (job.status.isFrozen) void wait.review();
    for (const job of this.#jobs.values()) {
      // The job was thawed for a restart, and found room.
      if (job.record.waitingSinceMs !== null && !job.status.isFrozen && job.status.shortage === "none")
        job.update(job.endOfWait());
    }
  }

  /** One write serves all the jobs of a search. */
  #saveSoon(then?: () => void): void {
    if (then) this.#afterSave.push(then);
    if (this.#save !== "done") return;
    this.#save = "soon";
    queueMicrotask(() => this.#saveNow());
  }

  #saveNow(): void {
    if (this.#isClosed) return;
    try {
      this.#journal.write({ bootId: this.#bootId, jobs: Array.from(this.#jobs.values(), ({ record }) => record) });
    } catch (error) {
      if (this.#save !== "failing")
        this.#context.log(`new jobs are unguarded until this is mended: ${messageOf(error)}`);
      this.#context.counts.errors++;
      this.#save = "failing";
      return;
    }
    this.#save = "done";
    for (const then of this.#afterSave.splice(0)) then();
  }
}
