import type { Samples } from "../../base/addon/batch-types.js";
import { MiB } from "../../base/units.js";
import type { Scope } from "../sampling/summary.js";
import { DEFAULT_INTERVAL_MS, Watch } from "../sampling/watch.js";
import { type CatchRate, countCatches } from "./catches.js";
import type { SpikePlan } from "./spiker.js";
import type { Stage } from "./stage.js";

export const SPIKE_BYTES = 32 * MiB;
export const HOLDS_MS = [0.1, 0.5, 1, 2, 5, 20];

/** One rate on one number of targets. Rate and lateness are those of the target that fared worst. */
export interface Trial {
  scope: Scope;
  rateHz: number;
  /** Whether it rested while memory was still, as `run` does by default. */
  rests: boolean;
  targets: number;
  achievedHz: number;
  latenessP50Seconds: number | null;
  latenessP99Seconds: number | null;
  /** The CPU time of this whole process, for one round of all the targets. */
  cpuSecondsPerTick: number | null;
  /** The share of one core that this process used. */
  cpuShare: number;
  spikes: CatchRate[];
}

/** The rests are random, so that the spikes cannot fall into step with the ticks. */
export function planSpikes(holdsMs: number[], each: number, sizeBytes: number): SpikePlan[] {
  return Array.from({ length: each }, () => holdsMs)
    .flat()
    .map((holdMs) => ({ sizeBytes, holdMs, restMs: 10 + 20 * Math.random(), hugePages: true }));
}

/** The sampler is at rest once memory has been still for this long, and finds a spike within `LATE_SECONDS`. */
const STILL_MS = 600;
export const LATE_SECONDS = 0.3;

export function afterRests(plans: SpikePlan[]): SpikePlan[] {
  return plans.map((plan) => ({ ...plan, restMs: STILL_MS + 3 * plan.restMs }));
}

function worst(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : Math.max(...known);
}

export async function runTrial(stage: Stage, rate: number | "default", plans: SpikePlan[]): Promise<Trial> {
  const [rateHz, mayRest] = rate === "default" ? [1000 / DEFAULT_INTERVAL_MS, true] : [rate, false];
  const batches: Samples[] = [];
  const watches: Watch[] = [];
  try {
    for (const [index, target] of stage.targets.entries()) {
      watches.push(
        new Watch(
          { ...target, mayRest, isPatient: true },
          1000 / rateHz,
          ({ samples }) => index === 0 && batches.push(samples),
        ),
      );
    }
    const ticksBefore = watches.map((watch) => watch.status().ticks);
    const began = performance.now();
    const cpuBefore = process.cpuUsage();
    const spikes = await stage.spiker.make(plans);
    const { user, system } = process.cpuUsage(cpuBefore);
    const wallSeconds = (performance.now() - began) / 1000;
    const statuses = watches.map((watch) => watch.status());
    watches[0]?.finish();

    const ticks = Math.min(...statuses.map((status, index) => status.ticks - (ticksBefore[index] ?? 0)));
    const origin = statuses[0]?.startedAtMonotonicSeconds ?? 0;
    const cpuSeconds = (user + system) / 1e6;
    return {
      scope: stage.scope,
      rateHz,
      rests: mayRest,
      targets: watches.length,
      achievedHz: ticks / wallSeconds,
      latenessP50Seconds: worst(statuses.map((status) => status.latenessP50Seconds)),
      latenessP99Seconds: worst(statuses.map((status) => status.latenessP99Seconds)),
      cpuSecondsPerTick: ticks === 0 ? null : cpuSeconds / ticks,
      cpuShare: cpuSeconds / wallSeconds,
      spikes: countCatches(
        spikes,
        {
          seconds: batches.flatMap(({ seconds }) => Array.from(seconds, (since) => origin + since)),
          neededBytes: batches.flatMap(({ neededBytes }) => Array.from(neededBytes)),
        },
        mayRest ? LATE_SECONDS : 0,
      ),
    };
  } finally {
    for (const watch of watches) watch.finish();
  }
}
