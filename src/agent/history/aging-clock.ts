import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { addon } from "../../base/addon/load.js";
import { DAY_MS } from "../../base/units.js";
import { isDay } from "./layout.js";

const FILE = "clock";
/** How many times faster than real time the clock may run while it is behind the host's. */
const CATCH_UP = 2;

function lastKnownMs(hostDir: string): number {
  try {
    const storedMs = Date.parse(readFileSync(join(hostDir, FILE), "utf8").trim());
    if (!Number.isNaN(storedMs)) return storedMs;
  } catch {
    // The folder is new, or is of format 1.
  }
  const newestDayMs = Date.parse(readdirSync(hostDir).filter(isDay).toSorted().at(-1) ?? "");
  return Math.min(Number.isNaN(newestDayMs) ? Infinity : newestDayMs + DAY_MS, Date.now());
}

/**
 * The time by which records age. It follows the host's clock but cannot jump forward with it, so a clock that is wrong
 * for an hour costs the oldest hour of history, and not all of it.
 */
export class AgingClock {
  readonly #path: string;
  #reachedMs: number;
  #advancedAtMs = performance.now();

  constructor(hostDir: string) {
    this.#path = join(hostDir, FILE);
    this.#reachedMs = lastKnownMs(hostDir);
  }

  /** Gives the time to age records by. It may jump to the end of the oldest job, since that makes no job old. */
  advance(hostMs: number, oldestEndMs: number | undefined): number {
    const now = performance.now();
    const allowedMs = Math.max(this.#reachedMs + CATCH_UP * (now - this.#advancedAtMs), oldestEndMs ?? 0);
    this.#advancedAtMs = now;
    this.#reachedMs = Math.max(this.#reachedMs, Math.min(hostMs, allowedMs));
    return Math.min(hostMs, this.#reachedMs);
  }

  save(): Promise<void> {
    return addon().writeShared(this.#path, `${new Date(this.#reachedMs).toISOString()}\n`, 0);
  }
}
