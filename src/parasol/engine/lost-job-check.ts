// Decides when to search. A search is costly for the hub, so between the regular ones it takes a sign of trouble.
import { countOf } from "../../base/units.js";
import { attemptOf } from "../folder/attempts.js";
import type { HubStatus } from "../hub/listings.js";
import type { ParasolJob } from "../job.js";
import type { EngineContext } from "./context.js";
import { search } from "./search.js";
import type { Sickness } from "./sick-nodes.js";

const BEATS_BETWEEN_STATUSES = 3;
/** The hub counts in whole seconds, and its answer takes time to come. */
const UPTIME_SLACK_SECONDS = 3;

export class LostJobCheck {
  readonly #run: EngineContext;
  readonly #sickness: Sickness;
  /** Started, and perhaps unknown to the hub. */
  #unlisted = new Set<ParasolJob>();
  /** Those that have been warned of. Each regular search warns of them anew. */
  #obstacles: string[] = [];
  #suspicious = false;
  #searchedAt = -Infinity;
  #regularAt: number;
  #status: HubStatus | null = null;
  #statusAt = performance.now();

  constructor(run: EngineContext, sickness: Sickness) {
    this.#run = run;
    this.#sickness = sickness;
    this.#regularAt = performance.now() + run.settings.searchIntervalMs;
  }

  /** There will be a search within a heartbeat. */
  suspect(): void {
    this.#suspicious = true;
  }

  /** Call this often. `collect` takes in the results that have come. */
  async tend(collect: () => void): Promise<void> {
    const { roster, settings } = this.#run;
    const now = performance.now();
    if (roster.sent.size === 0 || now - this.#searchedAt < settings.heartbeatMs) return;
    if (now - this.#statusAt >= BEATS_BETWEEN_STATUSES * settings.heartbeatMs) await this.#checkStatus(collect);
    if (now >= this.#regularAt) this.#obstacles = [];
    else if (!this.#suspicious) return;

    const dropped = await this.search();
    if (dropped === 0) return;
    settings.warn(`the hub no longer has ${countOf(dropped, "job")} that never started; resubmitting`);
    // If they failed before their claim, the hub may now shun every node, and would keep them queued without a word.
    this.suspect();
  }

  /** Returns how many jobs the hub turned out not to have. */
  async search(): Promise<number> {
    const { settings } = this.#run;
    const { unlisted, dropped, obstacles } = await search(this.#run, this.#sickness);
    for (const obstacle of obstacles) if (!this.#obstacles.includes(obstacle)) settings.warn(obstacle);
    this.#unlisted = unlisted;
    this.#obstacles = obstacles;
    this.#suspicious = false;
    this.#searchedAt = performance.now();
    this.#regularAt = this.#searchedAt + settings.searchIntervalMs;
    return dropped;
  }

  async #checkStatus(collect: () => void): Promise<void> {
    const { hub, attempts, roster } = this.#run;
    const [before, beforeAt] = [this.#status, this.#statusAt];
    const status = await hub.status();
    [this.#status, this.#statusAt] = [status, performance.now()];
    // A job that the hub has stopped counting has left its result by now.
    collect();

    const expectedSeconds = (before?.upSeconds ?? 0) + (this.#statusAt - beforeAt) / 1000;
    const restarted = status.upSeconds < expectedSeconds - UPTIME_SLACK_SECONDS;
    const nodesChanged = status.unusableNodes !== (before?.unusableNodes ?? 0);
    const unlisted = Array.from(this.#unlisted).filter((job) => roster.sent.has(job));
    const tooFew = status.jobs < roster.sent.size - unlisted.length;
    const fellSilent = unlisted.some((job) => !attempts.look(attemptOf(job), attempts.now())?.alive);
    if (restarted || nodesChanged || tooFew || fellSilent) this.suspect();
  }
}
