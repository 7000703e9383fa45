// Decides when to search for lost jobs. A search is costly for the hub, so between the regular ones there is one only
// after a sign of trouble.
import { countOf } from "../../base/units.js";
import { attemptOf } from "../folder/attempts.js";
import type { HubStatus } from "../hub/listings.js";
import type { ParasolJob } from "../job.js";
import type { EngineContext } from "./context.js";
import { search } from "./search.js";
import type { SickNodes } from "./sick-nodes.js";

const HEARTBEATS_BETWEEN_STATUSES = 3;
/** The hub counts in whole seconds, and its answer takes time to come. */
const UPTIME_SLACK_SECONDS = 3;

export class LostJobCheck {
  readonly #context: EngineContext;
  readonly #sickNodes: SickNodes;
  /** The jobs that were running at the last search, though the hub did not list them as running. */
  #unlisted = new Set<ParasolJob>();
  /** The obstacles that have been warned of. Each regular search warns of them again. */
  #obstacles: string[] = [];
  #isSearchRequested = false;
  #searchedAt = -Infinity;
  #regularAt: number;
  #status: HubStatus | null = null;
  #statusAt = performance.now();

  constructor(context: EngineContext, sickNodes: SickNodes) {
    this.#context = context;
    this.#sickNodes = sickNodes;
    this.#regularAt = performance.now() + context.settings.searchIntervalMs;
  }

  /** Brings on a search within a heartbeat. */
  requestSearch(): void {
    this.#isSearchRequested = true;
  }

  /** Searches if that is due, and should be called often. `collect` takes in the results that have come. */
  async poll(collect: () => void): Promise<void> {
    const { queues, settings } = this.#context;
    const now = performance.now();
    if (queues.sent.size === 0 || now - this.#searchedAt < settings.heartbeatMs) return;
    if (now - this.#statusAt >= HEARTBEATS_BETWEEN_STATUSES * settings.heartbeatMs) await this.#checkStatus(collect);
    if (now >= this.#regularAt) this.#obstacles = [];
    else if (!this.#isSearchRequested) return;

    const dropped = await this.search();
    if (dropped === 0) return;
    settings.warn(`the hub no longer has ${countOf(dropped, "job")} that never started; resubmitting`);
    // If these jobs failed before their claim, the hub may now think every node sick, and would keep them queued in
    // silence.
    this.requestSearch();
  }

  /** Returns how many jobs the hub turned out not to have. */
  async search(): Promise<number> {
    const { settings } = this.#context;
    const { unlisted, dropped, obstacles } = await search(this.#context, this.#sickNodes);
    for (const obstacle of obstacles) if (!this.#obstacles.includes(obstacle)) settings.warn(obstacle);
    this.#unlisted = unlisted;
    this.#obstacles = obstacles;
    this.#isSearchRequested = false;
    this.#searchedAt = performance.now();
    this.#regularAt = this.#searchedAt + settings.searchIntervalMs;
    return dropped;
  }

  async #checkStatus(collect: () => void): Promise<void> {
    const { hub, attempts, queues } = this.#context;
    const [before, beforeAt] = [this.#status, this.#statusAt];
    const status = await hub.status();
    [this.#status, this.#statusAt] = [status, performance.now()];
    // A job that the hub has stopped counting has left its result by now.
    collect();

    const expectedSeconds = (before?.upSeconds ?? 0) + (this.#statusAt - beforeAt) / 1000;
    const restarted = status.upSeconds < expectedSeconds - UPTIME_SLACK_SECONDS;
    const nodesChanged = status.unusableNodes !== (before?.unusableNodes ?? 0);
    const unlisted = Array.from(this.#unlisted).filter((job) => queues.sent.has(job));
    const tooFew = status.jobs < queues.sent.size - unlisted.length;
    const fellSilent = unlisted.some((job) => !attempts.stateOf(attemptOf(job), attempts.now())?.alive);
    if (restarted || nodesChanged || tooFew || fellSilent) this.requestSearch();
  }
}
