// Tracks the nodes that the hub calls sick. After 3 failures in a row on a node the hub stops using it for that batch,
// and after 25 in a row it drops the batch's queue. A command's failure never counts, because the wrapper exits 0 once
// it has written the result. So a sick node is one where the wrapper itself fails, and the hub is right to avoid it, as
// long as there is another.
import { JobgaugeError } from "../../base/errors.js";
import { printable } from "../../base/printable.js";
import type { ResultLine } from "../hub/results.js";
import type { EngineContext } from "./context.js";
import { Withdrawal } from "./withdraw.js";

const SICK_AFTER_FAILURES = 3;
const MOST_USELESS_CLEARS = 2;

export class SickNodes {
  readonly #context: EngineContext;
  /** The hub's ids of the jobs that have failed since the last success, by results file and host. */
  readonly #failures = new Map<string, Map<string, Set<number>>>();
  /** How often sick nodes have been cleared since anything last ran, by results file. */
  readonly #clears = new Map<string, number>();
  #lastFailure: ResultLine | null = null;
  #finishedAtLastClear = 0;

  constructor(context: EngineContext) {
    this.#context = context;
  }

  /** Counts a success or a failure of the wrapper, in the way that the hub does. */
  noteResult(results: string, line: ResultLine): void {
    const byHost = this.#failures.get(results) ?? new Map<string, Set<number>>();
    this.#failures.set(results, byHost);
    if (line.status === 0) {
      byHost.delete(line.host);
    } else {
      byHost.set(line.host, (byHost.get(line.host) ?? new Set<number>()).add(line.hubId));
      this.#lastFailure = line;
    }
  }

  isSick(results: string, host: string): boolean {
    return (this.#failures.get(results)?.get(host)?.size ?? 0) >= SICK_AFTER_FAILURES;
  }

  /** Has the hub forget the failures of a batch. */
  async forget(results: string): Promise<void> {
    await this.#context.hub.clearSick(results);
    this.#failures.delete(results);
  }

  /**
   * Revives a batch that the hub has given up on. Throws REQUEST_REFUSED if clearing its sick nodes keeps making no
   * difference.
   */
  async clearAndRetry(results: string): Promise<void> {
    const { hub, attempts, queues, settings } = this.#context;
    const claimed = attempts.claimed();
    const anyStarted = [...queues.unfinished.keys()].some((attempt) => claimed.has(attempt));
    if (anyStarted || queues.finishedCount > this.#finishedAtLastClear) this.#clears.clear();
    this.#finishedAtLastClear = queues.finishedCount;

    const clears = this.#clears.get(results) ?? 0;
    if (clears === MOST_USELESS_CLEARS) {
      // The jobs would stay queued for ever, so they are taken off the hub. The event log keeps them for the next
      // driver.
      await new Withdrawal(hub, attempts, queues.unfinished.keys()).recall();
      const advice = `Check that the nodes see ${settings.dir} at that path, and that you can write to it there.`;
      throw new JobgaugeError("REQUEST_REFUSED", printable(`no node can start a job${this.#evidence()}. ${advice}`));
    }
    await this.forget(results);
    await hub.schedule();
    this.#clears.set(results, clears + 1);
    settings.warn(printable(`the hub had given up on the batch${this.#evidence()}; trying again`));
  }

  #evidence(): string {
    if (!this.#lastFailure) return "";
    const { host, errorFile } = this.#lastFailure;
    return ` (the wrapper last failed on ${host}${errorFile === null ? "" : `: see ${errorFile} there`})`;
  }
}
