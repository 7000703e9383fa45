import { accessSync, constants, rmSync } from "node:fs";
import { join } from "node:path";
import pRetry from "p-retry";
import { addon } from "../../base/addon/load.js";
import { JobgaugeError, messageOf, reasonOf } from "../../base/errors.js";
import { claimStateFolder, type StateFolder } from "../../base/files/state-folder.js";
import { printable } from "../../base/printable.js";
import type { PbsSettings } from "../../clients/pbs/settings.js";
import { bootId } from "../../core/linux/proc/process.js";
import type { Summary } from "../../core/sampling/summary.js";
import { type Followed, type GuardContext, type GuardCounts, GuardedJob } from "./guarded-job.js";
import { type GuardJournal, guardJournal, type JobRecord, type Requeue, survivorsIn, thawIfOurs } from "./records.js";
import { type SlurmCommands, schedulersOf } from "./schedulers.js";
import type { GuardSettings } from "./settings.js";
import { Wait } from "./wait.js";

const REVIEW_MS = 500;

type Given = Pick<GuardContext, "host" | "settings" | "notify" | "log"> & {
  slurm: SlurmCommands;
  pbs: PbsSettings;
  /** The cgroup beneath which the jobs are. */
  rootDir: string;
};

const UNIT_ADVICE = "The guard needs root, and under systemd the drop-in integrations/systemd/guard.conf.";

function requireWritable(rootDir: string): void {
  try {
    accessSync(join(rootDir, "cgroup.procs"), constants.W_OK);
  } catch (cause) {
    const message = `the guard cannot write to the cgroups in ${rootDir}: ${reasonOf(cause)}. ${UNIT_ADVICE}`;
    throw new JobgaugeError("CGROUP_UNWRITABLE", printable(message), { cause });
  }
}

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
  /** The requeues that have been begun, and have not yet got their larger request. */
  readonly #requeues: Set<Requeue>;
  readonly #closing = new AbortController();
  readonly #timer: NodeJS.Timeout;
  #afterSave: (() => void)[] = [];
  #save: "done" | "soon" | "failing" = "done";
  #isClosed = false;

  /** Throws CGROUP_UNWRITABLE, STATE_LOCKED, STATE_UNUSABLE or FORMAT_TOO_NEW. */
  static async start({ settings, log, ...rest }: Given): Promise<Guard> {
    if (!settings.dryRun) requireWritable(rest.rootDir);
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

  private constructor({ slurm, pbs, ...given }: Given, folder: StateFolder) {
    const { host, settings } = given;
    this.#folder = folder;
    this.#journal = guardJournal(folder.dir);
    this.#bootId = bootId(host.procDir);
    const survivors = survivorsIn(this.#journal, this.#bootId);
    this.#requeues = new Set(this.#journal.read()?.requeues);
    const native = new (addon().Guard)(() => this.catchUp(), settings.dryRun);
    const counts = { loans: 0, resets: 0, freezes: 0, requeues: 0, errors: 0 };
    this.#context = {
      ...given,
      clients: schedulersOf(slurm, pbs, this.#closing.signal),
      native,
      counts,
      save: (then) => this.#saveSoon(then),
      requeue: (requeue, act) => this.#requeue(requeue, act),
      attainableBytes: (job) => this.#attainableBytes(job),
    };
    // Every earlier loan is counted before there is anything to lend.
    const jobs = survivors.flatMap((record) => this.#add(record) ?? []);
    native.setPoolSize(settings.poolBytes ?? 0);
    for (const job of jobs) this.#thawInherited(job);
    if (!settings.dryRun) for (const requeue of this.#requeues) void this.#finishRequeue(requeue);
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

  /** Lets go of a job whose cgroup has gone. `filed` gives its summary, which must not have been made yet. */
  end(inode: number, filed: Promise<Summary>): void {
    const job = this.#jobs.get(inode);
    if (!job) return;
    job.end(filed);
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
    const jobs = Array.from(this.#jobs.values(), ({ id, status, mayBeFrozen }) => ({ ...status, id, mayBeFrozen }));
    return { settings, counts, lentBytes: native.lentBytes(), jobs };
  }

  /** Thaws what it has frozen. Loans stay, for the next guard to count. */
  close(): void {
    clearInterval(this.#timer);
    this.#closing.abort();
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

  /** A frozen job keeps its loan until its own wait ends. Of two that wait for each other's, the later gives way. */
  #attainableBytes(job: GuardedJob): number {
    const { settings, native } = this.#context;
    const queue = [...this.#waits.keys()];
    const ahead = queue.includes(job) ? queue.slice(0, queue.indexOf(job)) : queue;
    const heldBytes = [job, ...ahead].reduce((sum, { nativeId }) => sum + native.status(nativeId).lentBytes, 0);
    return (settings.poolBytes ?? 0) - heldBytes;
  }

  async #requeue(requeue: Requeue, act: () => Promise<void>): Promise<void> {
    this.#requeues.add(requeue);
    try {
      this.#write();
      await act();
    } catch (error) {
      void this.#finishRequeue(requeue);
      throw error;
    }
    this.#requeues.delete(requeue);
    this.#saveSoon();
  }

  /** A requeue that failed or was cut off may have left its job in the queue with the old request. */
  async #finishRequeue(requeue: Requeue): Promise<void> {
    const { clients, counts, log } = this.#context;
    const { signal } = this.#closing;
    try {
      await pRetry(() => clients.get(requeue.scheduler)?.finishRequeue(requeue), { retries: 6, signal });
    } catch (error) {
      if (signal.aborted) return;
      counts.errors++;
      log(`job ${requeue.id}: if it was requeued, it may still have its old request: ${reasonOf(error)}`);
    }
    this.#requeues.delete(requeue);
    this.#saveSoon();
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

  #write(): void {
    const jobs = Array.from(this.#jobs.values(), ({ record }) => record);
    this.#journal.write({ bootId: this.#bootId, jobs, requeues: [...this.#requeues] });
  }

  #saveNow(): void {
    if (this.#isClosed) return;
    try {
      this.#write();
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
