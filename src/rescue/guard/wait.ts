import { formatBytes, MiB } from "../../base/units.js";
import { deepestFirst, processesIn } from "../../core/linux/cgroup/subtree.js";
import { isToldToEnd } from "../../core/linux/proc/process.js";
import { type Decision, decide, type Situation } from "../decide.js";
import type { GuardContext, GuardedJob } from "./guarded-job.js";
import type { WaitOutcome } from "./letters.js";
import type { Standing } from "./schedulers.js";
import { termsFor } from "./settings.js";

const MOST_FAILURES = 3;
/** The pause between questions to the scheduler, after one that led nowhere. */
const PAUSE_MS = 5000;

/** A frozen job's wait for memory, from the freeze to the thaw. */
export class Wait {
  readonly #context: GuardContext;
  readonly #job: GuardedJob;
  #failures = 0;
  #pausedUntilMs = 0;
  #isAsking = false;

  constructor(context: GuardContext, job: GuardedJob) {
    this.#context = context;
    this.#job = job;
    if (job.record.waitingSinceMs !== null) return;
    context.counts.freezes++;
    job.update({ waitingSinceMs: Date.now() });
    // A wait that cannot help ends at its first review.
    const { action, reason } = this.#decide(false);
    if (action !== "give-up") job.tell("frozen", reason);
  }

  /** Ends the wait if it can be ended. It never rejects. */
  async review(): Promise<void> {
    if (this.#isCancelled()) {
      this.#letGo(null, "it is being cancelled");
      return;
    }
    // Whether it may be rerun matters only once waiting is over, so the scheduler is not asked before.
    if (this.#isAsking || performance.now() < this.#pausedUntilMs || this.#decide(true).action === "wait") return;
    this.#isAsking = true;
    try {
      const standing = await this.#job.standing();
      if (!standing) throw new Error(`this version cannot ask ${this.#job.record.scheduler}`);
      if (this.#isOn()) await this.#act(standing);
    } catch (error) {
      if (this.#isOn()) this.#actAlone(error);
    } finally {
      this.#isAsking = false;
    }
  }

  #isOn(): boolean {
    return !this.#job.hasEnded && this.#job.status.isFrozen;
  }

  /** On v1 not even SIGKILL reaches a frozen process. */
  #isCancelled(): boolean {
    const pids = deepestFirst(this.#job.record.place.dir, 1024).flatMap((dir) => processesIn(dir).slice(0, 16));
    return pids.some((pid) => isToldToEnd(this.#context.host.procDir, pid));
  }

  #situation(rerunnable: boolean): Situation & { ceilingBytes: number } {
    const { native, settings } = this.#context;
    const { record, nativeId, cpus } = this.#job;
    const { neededBytes: usedBytes, limitBytes: limit } = native.status(nativeId);
    const limitBytes = limit ?? Number.MAX_SAFE_INTEGER;
    const { ceilingBytes, marginBytes } = termsFor(record.requestedBytes ?? limitBytes, cpus, settings);
    const roomBytes = Math.max((settings.poolBytes ?? 0) - native.lentBytes(), 0);
    const { waitingSinceMs } = record;
    return { usedBytes, marginBytes, limitBytes, ceilingBytes, roomBytes, rerunnable, waitingSinceMs };
  }

  #decide(rerunnable: boolean): Decision {
    const situation = this.#situation(rerunnable);
    // To run at all is better than to wait for a whole increment.
    const decision = decide(situation, { ...this.#context.settings, incrementBytes: 0 }, Date.now());
    const { usedBytes, limitBytes } = situation;
    const wantedBytes = (decision.raiseToBytes ?? limitBytes) - limitBytes;
    if (decision.action !== "wait" || wantedBytes <= this.#context.attainableBytes(this.#job)) return decision;
    const usage = `uses ${formatBytes(usedBytes)} of ${formatBytes(limitBytes)}`;
    const reason = `${usage}, and no wait would bring the ${formatBytes(wantedBytes)} more that it needs`;
    return { ...decision, action: rerunnable ? "requeue" : "give-up", cause: "wait-over", reason };
  }

  /** Gives twice what has proved too little, as far as that is allowed. Gives null unless it is more than the job has. */
  async #largerRequest(standing: Standing): Promise<number | null> {
    const { limitBytes, ceilingBytes } = this.#situation(true);
    const bytes = Math.floor(Math.min(2 * limitBytes, ceilingBytes, await standing.mostBytes()) / MiB) * MiB;
    return bytes > limitBytes ? bytes : null;
  }

  async #act(standing: Standing): Promise<void> {
    const mayRequeue = standing.state === "running" && this.#decide(standing.rerunnable).action === "requeue";
    const toBytes = mayRequeue ? await this.#largerRequest(standing) : null;
    if (!this.#isOn()) return;
    const { action, reason } = this.#decide(toBytes !== null);
    if (standing.state === "ending") this.#letGo(null, "its scheduler is ending it");
    // Slurm suspends with the same freezer, and a thaw would undo that.
    else if (standing.state === "suspended" || action === "wait") this.#pause();
    else if (action === "resume") this.#resume(reason);
    else if (action === "give-up" || toBytes === null) this.#letGo("released", reason);
    else {
      const requeue = { scheduler: this.#job.record.scheduler, ...standing.run, toBytes };
      if (!this.#context.settings.dryRun) await this.#context.requeue(requeue, () => standing.requeue(toBytes));
      this.#context.counts.requeues++;
      this.#letGo("requeued", `${reason}, so it now asks for ${formatBytes(toBytes)}`);
    }
  }

  /** A scheduler that is down must not keep a job frozen. */
  #actAlone(error: unknown): void {
    this.#job.fail("its scheduler has failed", error);
    const decision = this.#decide(false);
    if (decision.action === "resume") this.#resume(decision.reason);
    else if (++this.#failures < MOST_FAILURES || decision.action === "wait") this.#pause();
    else this.#letGo("released", `${this.#decide(true).reason}, but its scheduler would not requeue it`);
  }

  #pause(): void {
    this.#pausedUntilMs = performance.now() + Math.min(PAUSE_MS, this.#context.settings.maxWaitMs);
  }

  #resume(reason: string): void {
    const job = this.#job;
    this.#context.native.thaw(job.nativeId);
    job.catchUp();
    if (job.status.isFrozen) {
      this.#pause();
      return;
    }
    job.update(job.endOfWait());
    job.tell("resumed", reason);
  }

  #letGo(outcome: WaitOutcome | null, reason: string): void {
    const job = this.#job;
    // A job that was requeued may be gone by the time that its scheduler says so.
    if (!job.hasEnded) {
      this.#context.native.stopFreezing(job.nativeId);
      job.update({ ...job.endOfWait(), isLetGo: true });
      job.catchUp();
    }
    if (outcome) job.tell(outcome, reason);
    else job.log(`thawed, because ${reason}`);
  }
}
