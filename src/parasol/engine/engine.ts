// The one loop that talks to the hub. It does one thing at a time, so a search never meets a submission under way.
import { hasCode, JobgaugeError } from "../../base/errors.js";
import { formatSeconds } from "../../base/units.js";
import { Collector } from "./collector.js";
import { type EngineContext, resultsFileFor } from "./context.js";
import { LostJobCheck } from "./lost-job-check.js";
import { Sender } from "./sender.js";
import { Sickness } from "./sick-nodes.js";
import { Stopper } from "./stopper.js";

/** How many heartbeats the hub may stay down for. */
const PATIENT_BEATS = 60;
const SHORTEST_NAP_MS = 5;
const BUSY_NAP_MS = 100;
const LONGEST_NAP_MS = 500;

export class Engine {
  readonly stopper: Stopper;
  readonly #run: EngineContext;
  readonly #collector: Collector;
  readonly #lookout: LostJobCheck;
  readonly #sender: Sender;
  readonly #sickness: Sickness;
  #outage: { since: number; retryAt: number } | null = null;
  #activeAt = performance.now();
  #closing = false;
  #woken = false;
  #endNap = (): void => {};

  constructor(run: EngineContext) {
    const sickness = new Sickness(run);
    const suspect = (): void => this.#lookout.suspect();
    this.#run = run;
    this.#sickness = sickness;
    this.stopper = new Stopper(run);
    this.#lookout = new LostJobCheck(run, sickness);
    this.#sender = new Sender(run, sickness, suspect);
    this.#collector = new Collector(run, sickness, suspect);
  }

  /** Finds out what has become of an earlier driver's jobs. It sends none. */
  async catchUp(): Promise<void> {
    const { hub, roster } = this.#run;
    if (roster.ledger.jobs.size === 0) return;
    this.#collector.collect();
    // Whatever made the nodes sick may have been put right.
    const files = new Set(Array.from(roster.sent, ({ request }) => resultsFileFor(this.#run, request)));
    for (const results of files) await this.#sickness.forget(results);
    if (roster.sent.size === 0) return;
    await this.#lookout.search();
    await hub.schedule();
  }

  /** Settles after `close`, or rejects if it cannot go on. Calls `changed` whenever jobs may have finished. */
  async work(changed: () => void): Promise<void> {
    const { roster } = this.#run;
    while (!this.#closing) {
      const finishedBefore = roster.finishedCount;
      this.#woken = false;
      await this.stopper.tend();
      this.#collector.collect();
      changed();
      const sent = await this.#useHub();
      changed();
      if (sent || roster.finishedCount > finishedBefore) this.#activeAt = performance.now();
      if (!sent && !this.#woken) await this.#nap();
    }
  }

  wake(): void {
    this.#woken = true;
    this.#activeAt = performance.now();
    this.#endNap();
  }

  close(): void {
    this.#closing = true;
    this.wake();
  }

  async #useHub(): Promise<boolean> {
    const { hub, roster, settings } = this.#run;
    if (roster.unfinished.size === 0) this.#outage = null;
    if (performance.now() < (this.#outage?.retryAt ?? 0)) return false;
    try {
      if (this.#outage) await hub.schedule();
      await this.#lookout.tend(() => this.#collector.collect());
      const sent = await this.#sender.send();
      if (this.#outage) settings.warn("the hub answers again");
      this.#outage = null;
      return sent;
    } catch (error) {
      if (!hasCode(error, "SERVICE_DOWN")) throw error;
      this.#endure(error);
      return false;
    }
  }

  #endure(cause: JobgaugeError): void {
    const { heartbeatMs, dir, warn } = this.#run.settings;
    const now = performance.now();
    const patience = formatSeconds((PATIENT_BEATS * heartbeatMs) / 1000);
    if (!this.#outage) warn(`${cause.message}; trying for ${patience}`);
    this.#outage = { since: this.#outage?.since ?? now, retryAt: now + heartbeatMs };
    // If it has restarted, its queue has gone.
    this.#lookout.suspect();
    if (now - this.#outage.since < PATIENT_BEATS * heartbeatMs) return;
    const advice = `Nothing is lost: once it is back, start again on ${dir}.`;
    throw new JobgaugeError("SERVICE_DOWN", `after ${patience}, ${cause.message}. ${advice}`, { cause });
  }

  /**
   * Polls, since nothing tells of a write on another host. The longer nothing has happened, and the more work the hub
   * has in hand, the less often.
   */
  #nap(): Promise<void> {
    const { roster, settings } = this.#run;
    const longestMs = Math.min(LONGEST_NAP_MS, settings.heartbeatMs);
    const shortestMs = Math.min(SHORTEST_NAP_MS + roster.sent.size / 4, BUSY_NAP_MS);
    const napMs = Math.min(Math.max((performance.now() - this.#activeAt) / 10, shortestMs), longestMs);
    return new Promise((resolve) => {
      // With no jobs there is no timer, and the process is free to exit.
      const timer = roster.unfinished.size > 0 ? setTimeout(resolve, napMs) : undefined;
      this.#endNap = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
