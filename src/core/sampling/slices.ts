import type { Channels, SampleBatch } from "../../base/addon/batch-types.js";
import { FIGURES } from "../figures/index.js";
import { type GpuSlice, GpuSlicer, joinedGpus } from "./gpu-slices.js";
import { roundToMicrosecond } from "./span.js";

type Amounts = [name: string, amount: number][];

/** A stretch of a run, which begins where the one before it ends. */
export interface Slice {
  endSeconds: number;
  /** The peak of needed memory, and what the largest programs and ranks held then. */
  neededBytes: number;
  programBytes: Amounts;
  rankBytes: Amounts;
  /** What the busiest programs used in the slice. */
  cpuSeconds: Amounts;
  /** Figures at the slice's end, by their paths. A counter counts from the start of the run. */
  channels: Channels;
  gpus?: GpuSlice[] | undefined;
}

const MOST_SLICES = 128;
const MOST_PROGRAMS = 8;
const MOST_RANKS = 16;

function largest(amounts: Amounts, most: number): Amounts {
  return amounts
    .filter(([, amount]) => amount > 0)
    .toSorted((a, b) => b[1] - a[1])
    .slice(0, most);
}

function joined(first: Slice, second: Slice): Slice {
  const sums = new Map(first.cpuSeconds);
  for (const [name, seconds] of second.cpuSeconds) sums.set(name, roundToMicrosecond((sums.get(name) ?? 0) + seconds));
  const { endSeconds, channels } = second;
  const fullest = second.neededBytes >= first.neededBytes ? second : first;
  const gpus = second.gpus && joinedGpus(first.gpus, second.gpus);
  return { ...fullest, endSeconds, channels, gpus, cpuSeconds: largest([...sums], MOST_PROGRAMS) };
}

export function nameOfRank({ step, rank }: { step: number | null; rank: number }): string {
  return step === null ? `rank ${rank}` : `step ${step} rank ${rank}`;
}

/** Which programs and ranks used what, and when, for a run of any length in fixed memory. */
export class Slices {
  readonly #slices: Slice[] = [];
  #slotSeconds = 0.01;
  readonly #cpuSoFar = new Map<string, number>();
  readonly #gpus = new GpuSlicer();

  add({
    samples,
    segments,
    latest,
    breakdown: { programs, ranks },
  }: Pick<SampleBatch, "samples" | "segments" | "latest" | "breakdown">): void {
    const gains = programs.map(({ name, cpuSeconds }): Amounts[number] => {
      const before = this.#cpuSoFar.get(name) ?? 0;
      this.#cpuSoFar.set(name, cpuSeconds);
      return [name, roundToMicrosecond(cpuSeconds - before)];
    });
    const channels = FIGURES.flatMap(({ name }): Amounts => {
      const value = latest.channels[name];
      return value ? [[name, roundToMicrosecond(value)]] : [];
    });
    this.#append({
      endSeconds: roundToMicrosecond(latest.endSeconds),
      neededBytes: samples.neededBytes.reduce((a, b) => Math.max(a, b), 0),
      programBytes: largest(
        programs.map(({ name, recentBytes }) => [name, recentBytes]),
        MOST_PROGRAMS,
      ),
      rankBytes: largest(
        ranks.map((rank) => [nameOfRank(rank), rank.recentBytes]),
        MOST_RANKS,
      ),
      cpuSeconds: largest(gains, MOST_PROGRAMS),
      channels: Object.fromEntries(channels),
      gpus: latest.gpus && this.#gpus.next({ segments, latest }),
    });
    while (this.#slices.length > MOST_SLICES) {
      this.#slotSeconds *= 2;
      for (const slice of this.#slices.splice(0)) this.#append(slice);
    }
  }

  list(): Slice[] {
    return this.#slices;
  }

  #append(slice: Slice): void {
    const slotOf = ({ endSeconds }: Slice): number => Math.floor(endSeconds / this.#slotSeconds);
    const last = this.#slices.at(-1);
    // The processes of a steady job are looked at once a second, and a slice between two looks has no CPU time.
    const wasUnseen =
      last?.cpuSeconds.length === 0 &&
      last.endSeconds - (this.#slices.at(-2)?.endSeconds ?? 0) < 1 &&
      Math.abs(slice.neededBytes - last.neededBytes) <= 0.05 * last.neededBytes;
    if (last && (wasUnseen || slotOf(last) === slotOf(slice))) this.#slices.splice(-1, 1, joined(last, slice));
    else this.#slices.push(slice);
  }
}
