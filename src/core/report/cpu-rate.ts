/** The sampler reads CPU time this often, whatever its interval. */
const READ_PERIOD_SECONDS = 0.05;

/** Turns a running total of CPU time into the number of CPUs that were busy, over windows long enough to be smooth. */
export class CpuRate {
  #from = { seconds: 0, cpuSeconds: 0 };
  #previous = this.#from;

  /** Returns the rate over the window that ends here, if one does. */
  add(seconds: number, cpuSeconds: number): number | null {
    const previous = this.#previous;
    const from = this.#from;
    this.#previous = { seconds, cpuSeconds };
    // A total is only known to have been read at some time since the point before.
    const window = Math.max(20 * Math.min(seconds - previous.seconds, READ_PERIOD_SECONDS), 0.09);
    const isFresh = cpuSeconds !== previous.cpuSeconds;
    if (seconds - from.seconds < window + (isFresh ? 0 : READ_PERIOD_SECONDS * 1.2)) return null;
    this.#from = this.#previous;
    return Math.round(((cpuSeconds - from.cpuSeconds) / (seconds - from.seconds)) * 100) / 100;
  }

  /** Where the next window begins. */
  get windowStart(): number {
    return this.#from.seconds;
  }
}
