// Gives held jobs to the hub, a burst at a time.

import { attemptOf } from "../folder/attempts.js";
import { hostsFor, type Size } from "../hub/capacity.js";
import { type EngineContext, resultsFileFor } from "./context.js";
import type { SickNodes } from "./sick-nodes.js";

/**
 * The first burst is small, so that the nodes soon have work. Later ones grow, because each costs two calls to the hub
 * and a sync of the event log.
 */
const FIRST_BURST = 32;
const LARGEST_BURST = 256;
const REPLAN_EVERY_MS = 250;

export class Sender {
  readonly #context: EngineContext;
  readonly #sickNodes: SickNodes;
  readonly #requestSearch: () => void;
  readonly #resultsFiles = new Set<string>();
  #burst = FIRST_BURST;
  #replanned = { at: 0, finishedCount: 0 };

  /** `requestSearch` is called when jobs are sent that no machine may ever take. */
  constructor(context: EngineContext, sickNodes: SickNodes, requestSearch: () => void) {
    this.#context = context;
    this.#sickNodes = sickNodes;
    this.#requestSearch = requestSearch;
  }

  /** Sends the next burst, and returns whether there was anything to send. */
  async send(): Promise<boolean> {
    const { hub, attempts, queues, settings } = this.#context;
    const jobs = queues.takeToSend(this.#burst, settings.maxCpus);
    this.#burst = jobs.length === this.#burst ? Math.min(2 * this.#burst, LARGEST_BURST) : FIRST_BURST;
    if (jobs.length === 0) {
      await this.#replanIfDue();
      return false;
    }

    queues.eventLog.sync();
    const submissions = jobs.map((job) => {
      attempts.prepare(job);
      const { cpus, memoryBytes } = job.request;
      const results = resultsFileFor(this.#context, job.request);
      return { job, command: attempts.commandFor(attemptOf(job)), cwd: attempts.dir, results, cpus, memoryBytes };
    });
    for (const [results, size] of new Map(submissions.map((each) => [each.results, each]))) {
      if (this.#mayBeStuck(results, size)) this.#requestSearch();
      this.#resultsFiles.add(results);
    }
    const { confirmed, sick, failure } = await hub.add(submissions).catch((error: unknown) => {
      queues.putBack(jobs);
      throw error;
    });
    // The hub may have taken some of these after all. Only one copy of each will get the claim.
    const unconfirmed = submissions.filter(({ command }) => !confirmed.has(command));
    queues.putBack(unconfirmed.map(({ job }) => job));
    if (sick && unconfirmed[0]) await this.#sickNodes.clearAndRetry(unconfirmed[0].results);
    else if (failure && confirmed.size === 0) throw failure;
    else await hub.schedule();
    return true;
  }

  /**
   * Says whether jobs of this size call for a search. Sick nodes always do, because they can be cleared. A size that
   * fits no machine can only be warned of, so one search is enough.
   */
  #mayBeStuck(results: string, size: Size): boolean {
    const hosts = hostsFor(this.#context.capacity, size);
    if (hosts.length === 0) return !this.#resultsFiles.has(results);
    return hosts.every((host) => this.#sickNodes.isSick(results, host));
  }

  /**
   * Asks the hub to plan again. When one size runs out of jobs, the hub leaves its share of the machines idle until it
   * does.
   */
  async #replanIfDue(): Promise<void> {
    const { hub, queues } = this.#context;
    const { finishedCount } = queues;
    if (this.#resultsFiles.size < 2 || queues.sent.size === 0 || finishedCount === this.#replanned.finishedCount)
      return;
    if (performance.now() - this.#replanned.at < REPLAN_EVERY_MS) return;
    this.#replanned = { at: performance.now(), finishedCount };
    await hub.schedule();
  }
}
