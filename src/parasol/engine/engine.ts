// The one loop that talks to the hub. It does one thing at a time, so a search never meets a submission under way.
import { hasCode, JobgaugeError } from "../../base/errors.js";
import { formatSeconds } from "../../base/units.js";
import { Collector } from "./collector.js";
import { type EngineContext, resultsFileFor } from "./context.js";
import { LostJobCheck } from "./lost-job-check.js";
import { Sender } from "./sender.js";
import { SickNodes } from "./sick-nodes.js";
import { Stopper } from "./stopper.js";

/** How many heartbeats the hub may stay down for. */
const OUTAGE_HEARTBEATS = 60;
const SHORTEST_SLEEP_MS = 5;
const BUSY_SLEEP_MS = 100;
const LONGEST_SLEEP_MS = 500;

export class Engine {
  readonly stopper: Stopper;
  readonly #context: EngineContext;
  readonly #collector: Collector;
  readonly #lostJobCheck: LostJobCheck;
  readonly #sender: Sender;
  readonly #sickNodes: SickNodes;
  #outage: { since: number; retryAt: number } | null = null;
  #activeAt = performance.now();
  #closing = false;
  #woken = false;
  #endSleep = (): void => {};

  constructor(context: EngineContext) {
    const sickNodes = new SickNodes(context);
    const requestSearch = (): void => this.#lostJobCheck.requestSearch();
    this.#context = context;
    this.#sickNodes = sickNodes;
    this.stopper = new Stopper(context, () => this.wake());
    this.#lostJobCheck = new LostJobCheck(context, sickNodes);
    this.#sender = new Sender(context, sickNodes, requestSearch);
    this.#collector = new Collector(context, sickNodes, requestSearch);
  }

  /** Finds out what has become of an earlier driver's jobs. It sends no job to the hub. */
  async catchUp(): Promise<void> {
    const { hub, queues } = this.#context;
    if (queues.eventLog.jobs.size === 0) return;
    this.#collector.collect();
    // Whatever made the nodes sick may have been put right.
    const files = new Set(Array.from(queues.sent, ({ request }) => resultsFileFor(this.#context, request)));
    for (const results of files) await this.#sickNodes.forget(results);
    if (queues.sent.size === 0) return;
    await this.#lostJobCheck.search();
    await hub.schedule();
  }

  /**
   * Runs the loop. It resolves after `close`, rejects if it cannot go on, and calls `changed` whenever jobs may have
   * finished.
   */
  async work(changed: () => void): Promise<void> {
    const { queues } = this.#context;
    while (!this.#closing) {
      const finishedBefore = queues.finishedCount;
      this.#woken = false;
      this.stopper.poll();
      this.#collector.collect();
      changed();
      const sent = await this.#useHub();
      changed();
      if (sent || queues.finishedCount > finishedBefore) this.#activeAt = performance.now();
      if (!sent && !this.#woken) await this.#sleep();
    }
  }

  wake(): void {
    this.#woken = true;
    this.#activeAt = performance.now();
    this.#endSleep();
  }

  close(): void {
    this.#closing = true;
    this.wake();
  }

  /** Searches for lost jobs if that is due, and sends held jobs. Returns whether any were sent. */
  async #useHub(): Promise<boolean> {
    const { hub, queues, settings } = this.#context;
    if (queues.unfinished.size === 0) this.#outage = null;
    if (performance.now() < (this.#outage?.retryAt ?? 0)) return false;
    try {
      if (this.#outage) await hub.schedule();
      await this.#lostJobCheck.poll(() => this.#collector.collect());
      const sent = await this.#sender.send();
      if (this.#outage) settings.warn("the hub answers again");
      this.#outage = null;
      return sent;
    } catch (error) {
      if (!hasCode(error, "SERVICE_DOWN")) throw error;
      this.#noteOutage(error);
      return false;
    }
  }

  /** Waits out a hub that does not answer. Throws SERVICE_DOWN once that has lasted too long. */
  #noteOutage(cause: JobgaugeError): void {
    const { heartbeatMs, dir, warn } = this.#context.settings;
    const now = performance.now();
    const longest = formatSeconds((OUTAGE_HEARTBEATS * heartbeatMs) / 1000);
    if (!this.#outage) warn(`${cause.message}; trying for ${longest}`);
    this.#outage = { since: this.#outage?.since ?? now, retryAt: now + heartbeatMs };
    // If the hub has restarted, its queue has gone.
    this.#lostJobCheck.requestSearch();
    if (now - this.#outage.since < OUTAGE_HEARTBEATS * heartbeatMs) return;
    const advice = `Nothing is lost: once it is back, start again on ${dir}.`;
    throw new JobgaugeError("SERVICE_DOWN", `after ${longest}, ${cause.message}. ${advice}`, { cause });
  }

  /**
   * Sleeps until the next poll of the folder, since nothing tells of a write on another host. The sleep is longer the
   * longer nothing has happened, and the more jobs the hub has.
   */
  #sleep(): Promise<void> {
    const { queues, settings } = this.#context;
    const longestMs = Math.min(LONGEST_SLEEP_MS, settings.heartbeatMs);
    const shortestMs = Math.min(SHORTEST_SLEEP_MS + queues.sent.size / 4, BUSY_SLEEP_MS);
    const sleepMs = Math.min(Math.max((performance.now() - this.#activeAt) / 10, shortestMs), longestMs);
    return new Promise((resolve) => {
      // With no jobs there is no timer, and the process is free to exit.
      const timer = queues.unfinished.size > 0 ? setTimeout(resolve, sleepMs) : undefined;
      this.#endSleep = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
