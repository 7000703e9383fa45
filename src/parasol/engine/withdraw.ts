// Finding a run's jobs on the hub, and taking them off it without harm to anyone else's.
//
// Asked to remove a running job, the hub takes its place on the node for free at once. The next job can reach the node
// before the kill does, and a node that is full drops it and tells nobody, whoever's job it is. So the hub is asked to
// remove only jobs that are not about to start. Running jobs are told to stop through the folder, and leave the hub as
// any job does that ends.
import { setTimeout as pause } from "node:timers/promises";
import { JobgaugeError } from "../../base/errors.js";
import { countOf } from "../../base/units.js";
import type { Attempts } from "../folder/attempts.js";
import type { Hub } from "../hub/hub.js";
import type { ListedJob } from "../hub/listings.js";

/** So many jobs at the head of a queue, and one more for each that is running, may start before a removal arrives. */
const HEAD_JOBS = 64;
/** A wrapper may take one heartbeat to hear that it must stop, and gives its command another before SIGKILL. */
const PATIENCE_HEARTBEATS = 3;
const BETWEEN_LISTINGS_MS = 20;
const FIRST_WAIT_MS = 100;
const FORCED_ROUNDS = 5;

type ListedAttempt = ListedJob & { attempt: string };

/** Lists the run's attempts that are on the hub, each queue from its head. An attempt can be there more than once. */
export async function listAttempts(hub: Hub, attempts: Attempts): Promise<ListedAttempt[]> {
  return (await hub.jobs()).flatMap((job) => {
    const attempt = attempts.attemptIn(job.command);
    return attempt === null ? [] : [{ ...job, attempt }];
  });
}

/** Returns the hub's ids of the jobs at the head of each batch's queue. */
function headsOf(listed: ListedAttempt[]): Set<number> {
  const room = new Map<string, number>();
  const heads = new Set<number>();
  for (const { batch, host, hubId } of listed) {
    const left = (room.get(batch) ?? HEAD_JOBS) + (host === null ? -1 : 1);
    room.set(batch, left);
    if (host === null && left >= 0) heads.add(hubId);
  }
  return heads;
}

/** One effort to take some of a run's attempts off the hub. Its methods throw SERVICE_DOWN, or the signal's reason. */
export class Withdrawal {
  readonly #hub: Hub;
  readonly #attempts: Attempts;
  readonly #names: ReadonlySet<string>;
  readonly #signal: AbortSignal | undefined;

  constructor(hub: Hub, attempts: Attempts, names: Iterable<string>, signal?: AbortSignal) {
    this.#hub = hub;
    this.#attempts = attempts;
    this.#names = new Set(names);
    this.#signal = signal;
  }

  /**
   * Ends the attempts for good. `started` are those for which `Attempts.forbid` came too late. The process of a
   * wrapper that does not answer may live on.
   */
  async kill(started: string[]): Promise<void> {
    const emptied = this.#emptyQueues();
    try {
      // The queues go first, or their jobs would start in the place of the running ones. A hub that is slow to answer
      // delays the stop by one heartbeat at most.
      await Promise.race([emptied, pause(this.#attempts.heartbeatMs, undefined, { ref: false, signal: this.#signal })]);
    } finally {
      for (const name of started) this.#attempts.cancel(name);
    }
    await emptied;
    await this.#awaitTheRest();
  }

  /** Takes attempts that have not begun off the hub, and leaves them free to be submitted again. */
  async recall(): Promise<void> {
    await this.#emptyQueues();
    await this.#awaitTheRest();
  }

  /** Removes queued jobs. Those at the head of a queue go only once two listings have shown it standing still. */
  async #emptyQueues(): Promise<void> {
    const giveUpAt = this.#deadline();
    for (let before = new Set<number>(); performance.now() < giveUpAt; ) {
      const listed = await this.#list();
      const queued = listed.filter(({ host, attempt }) => host === null && this.#names.has(attempt));
      if (queued.length === 0) return;
      const heads = headsOf(listed);
      const isStill = before.size > 0 && Array.from(before).every((hubId) => heads.has(hubId));
      const safe = queued.filter(({ hubId }) => isStill || !heads.has(hubId));
      await this.#remove(safe);
      if (safe.length === queued.length) return;
      before = heads;
      await pause(BETWEEN_LISTINGS_MS, undefined, { signal: this.#signal });
    }
  }

  /** Waits for the hub to list none of the attempts. It is asked to remove those that do not leave by themselves. */
  async #awaitTheRest(): Promise<void> {
    const forceAt = this.#deadline();
    // Listings are costly, so the pauses between them grow.
    for (let [pauseMs, forced] = [FIRST_WAIT_MS, 0]; ; pauseMs *= 1.5) {
      const left = (await this.#list()).filter(({ attempt }) => this.#names.has(attempt));
      if (left.length === 0) return;
      if (performance.now() < forceAt) {
        await pause(Math.min(pauseMs, forceAt - performance.now()), undefined, { signal: this.#signal });
      } else if (forced++ < FORCED_ROUNDS) {
        await this.#remove(left);
      } else {
        const jobs = countOf(left.length, "job");
        throw new JobgaugeError(
          "SERVICE_DOWN",
          `the hub still lists ${jobs} after ${FORCED_ROUNDS} requests to remove`,
        );
      }
    }
  }

  #list(): Promise<ListedAttempt[]> {
    this.#signal?.throwIfAborted();
    return listAttempts(this.#hub, this.#attempts);
  }

  /** Removes from the tail, away from where the hub is starting jobs. */
  async #remove(jobs: ListedAttempt[]): Promise<void> {
    if (jobs.length > 0) await this.#hub.remove(jobs.map(({ hubId }) => hubId).toReversed());
  }

  #deadline(): number {
    return performance.now() + PATIENCE_HEARTBEATS * this.#attempts.heartbeatMs;
  }
}
