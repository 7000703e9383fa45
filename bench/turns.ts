// Running the contenders, and finding what each cost and delivered.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Trace } from "../src/core/rate-bench/catches.js";
import { busiestOf, type Child, cpuSecondsOf, start } from "./processes.js";
import { alternate } from "./rounds.js";

// Start-up has a benchmark of its own, and for Node it includes compiling the hot functions.
export const WARM_UP_MS = 1500;

export interface Result {
  rateHz: number;
  /** The cost covers all its threads and processes, without start-up and shut-down. */
  cpuSecondsPerTick: number;
  trace: Trace | undefined;
}

interface Output {
  ticks?: number;
  sampling?: { ticks: number };
  wallSeconds: number;
  trace?: Trace;
}

/** A sampler that has warmed up. It is stopped between its turns, so that it does not disturb the next. */
class Contender {
  readonly #child: Child;
  readonly #output: Promise<string>;
  /** This is null for a sampler that is left running. */
  readonly #samplerPid: number | null;
  #stoppedAtMs = 0;
  #stoppedMs = 0;

  static async start(command: string[], isLeftRunning = false): Promise<Contender> {
    const child = start(command);
    await once(child.stdout, "data");
    const output = text(child.stdout);
    await sleep(WARM_UP_MS);
    return new Contender(child, output, isLeftRunning);
  }

  private constructor(child: Child, output: Promise<string>, isLeftRunning: boolean) {
    this.#child = child;
    this.#output = output;
    this.#samplerPid = isLeftRunning ? null : busiestOf(child);
    this.#stop();
  }

  /** Lets it sample for as long as `meanwhile` takes. The CPU is that of all its threads and processes. */
  async turn<T>(meanwhile: () => Promise<T>): Promise<{ value: T; cpuShare: number }> {
    const cpuBefore = cpuSecondsOf(this.#child);
    const beganMs = this.#resume();
    const value = await meanwhile();
    this.#stop();
    return { value, cpuShare: (cpuSecondsOf(this.#child) - cpuBefore) / ((this.#stoppedAtMs - beganMs) / 1000) };
  }

  /** The rate is over the time in which it was not stopped. */
  async finish(): Promise<Omit<Result, "cpuSecondsPerTick">> {
    this.#resume();
    this.#child.kill("SIGTERM");
    const { ticks, sampling, wallSeconds, trace }: Output = JSON.parse(await this.#output);
    return { rateHz: (ticks ?? sampling?.ticks ?? 0) / (wallSeconds - this.#stoppedMs / 1000), trace };
  }

  #stop(): void {
    if (this.#samplerPid !== null) process.kill(this.#samplerPid, "SIGSTOP");
    this.#stoppedAtMs = performance.now();
  }

  #resume(): number {
    const nowMs = performance.now();
    if (this.#samplerPid === null) return nowMs;
    this.#stoppedMs += nowMs - this.#stoppedAtMs;
    process.kill(this.#samplerPid, "SIGCONT");
    return nowMs;
  }
}

export interface Turns<T> {
  name: string;
  rateHz: number;
  /** Each of the two lists below has an entry for each round. */
  cpuShares: number[];
  values: T[];
}

/**
 * Each has a turn once a round, for as long as `meanwhile` takes. Before that, all run together for `ageMs`.
 *
 * Between its turns each is stopped, unless it `isLeftRunning`. That is for jobgauge, whose work that is paced by the clock
 * would otherwise all fall into its turns.
 */
export async function takeTurns<T>(
  rounds: number,
  commands: [name: string, command: string[]][],
  meanwhile: () => Promise<T>,
  ageMs = 0,
  isLeftRunning = (_command: string[]): boolean => false,
): Promise<Turns<T>[]> {
  const contenders = new Map<string, Contender>();
  for (const [name, command] of commands) contenders.set(name, await Contender.start(command, isLeftRunning(command)));
  if (ageMs > 0) await Promise.all(Array.from(contenders.values(), (each) => each.turn(() => sleep(ageMs))));
  const entries = Array.from(contenders, ([name, contender]) => [name, () => contender.turn(meanwhile)] as const);
  const turnsOf = new Map(await alternate(rounds, Object.fromEntries(entries)));
  return Promise.all(
    Array.from(contenders, async ([name, contender]) => {
      const turns = turnsOf.get(name) ?? [];
      const { rateHz } = await contender.finish();
      return {
        name,
        rateHz,
        cpuShares: turns.map(({ cpuShare }) => cpuShare),
        values: turns.map(({ value }) => value),
      };
    }),
  );
}

/** Has a contender sample for as long as `meanwhile` takes. */
export async function contend(command: string[], meanwhile: () => Promise<unknown>): Promise<Result> {
  const contender = await Contender.start(command);
  const { cpuShare } = await contender.turn(meanwhile);
  const { rateHz, trace } = await contender.finish();
  return { rateHz, cpuSecondsPerTick: cpuShare / rateHz, trace };
}
