/** CPU time is read about every 50 ms. A stretch shorter than this would be mostly rounding. */
const SHORTEST_SECONDS = 0.04;
/** In a stretch longer than this, a burst on many CPUs cannot be told from steady work on a few. */
const LONGEST_SECONDS = 1;
const STEPS_PER_CPU = 20;

/** For how long a run kept how many CPUs busy, in memory that does not grow with its length. */
export class Parallelism {
  /** Seconds, by the number of busy CPUs in steps. */
  readonly #seconds = new Map<number, number>();
  #began: { seconds: number; cpuSeconds: number } | undefined;
  /** The CPU time that was seen in enough detail. */
  cpuSeconds = 0;

  add(seconds: Float64Array, cpuSeconds: Float64Array): void {
    for (let index = 0; index < seconds.length; index++) {
      const [time = 0, cpu = 0] = [seconds[index], cpuSeconds[index]];
      this.#began ??= { seconds: time, cpuSeconds: cpu };
      const [length, used] = [time - this.#began.seconds, cpu - this.#began.cpuSeconds];
      // An idle stretch is closed now and then, so that it does not thin out the burst that follows.
      if (length < (used > 0 ? SHORTEST_SECONDS : LONGEST_SECONDS / 2)) continue;
      this.#began = { seconds: time, cpuSeconds: cpu };
      if (length > LONGEST_SECONDS) continue;
      const step = Math.round((used / length) * STEPS_PER_CPU);
      this.#seconds.set(step, (this.#seconds.get(step) ?? 0) + length);
      this.cpuSeconds += used;
    }
  }

  /** Gives how much longer the run would have taken on this many CPUs. */
  delayOn(cpus: number): number {
    return this.#sum((busy, seconds) => seconds * Math.max(busy / cpus - 1, 0));
  }

  /** Gives the time for which at least this many CPUs were busy. */
  secondsAbove(cpus: number): number {
    return this.#sum((busy, seconds) => (busy >= cpus ? seconds : 0));
  }

  #sum(termFor: (busy: number, seconds: number) => number): number {
    return [...this.#seconds].reduce((sum, [step, seconds]) => sum + termFor(step / STEPS_PER_CPU, seconds), 0);
  }
}
