import type { Samples } from "../../../base/addon/batch-types.js";
import { MiB } from "../../../base/units.js";
import { type Series, seriesOf } from "../../recording/series.js";
import type { Follower, Update } from "../../sampling/follower.js";
import { Slices } from "../../sampling/slices.js";
import type { Summary } from "../../sampling/summary.js";
import { sliceSamples, TAIL_SECONDS } from "../../sampling/tail.js";

/** A time, the peaks since the point before, and the CPU time so far. */
export interface Point {
  seconds: number;
  neededBytes: number;
  chargedBytes: number | undefined;
  cpuSeconds: number | undefined;
}

/** This many details are enough for the last steps to the limit, the kill and the end. */
const MOST_DETAILS = 16;

/** A run of any length in fixed memory, for a chart. It keeps maxima, and the last seconds at full rate. */
export class Timeline implements Follower {
  /** The largest page takes this much to make. */
  readonly endingBytes = 12 * MiB;
  readonly slices = new Slices();
  readonly #capacity: number;
  readonly #details: Samples[] = [];
  #points: Point[] = [];
  #slotSeconds = 1e-6;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  begin(): void {}

  add(update: Update): void {
    const { samples, detail } = update;
    this.slices.add(update);
    this.addSeries(seriesOf(samples));
    if (detail) this.addDetail(detail);
  }

  addSeries({ seconds, peakNeededBytes, peakChargedBytes, cpuSeconds }: Series): void {
    for (let row = 0; row < seconds.length; row++) {
      this.#add(seconds[row] ?? 0, peakNeededBytes[row] ?? 0, peakChargedBytes?.[row], cpuSeconds?.[row]);
      while (this.#points.length > this.#capacity) this.#widen();
    }
  }

  addDetail(detail: Samples): void {
    const until = this.#details.at(-1)?.seconds.at(-1) ?? -1;
    const first = detail.seconds.findIndex((seconds) => seconds > until);
    if (first >= 0) this.#details.push(structuredClone(sliceSamples(detail, first)));
    if (this.#details.length > MOST_DETAILS) this.#details.shift();
  }

  #add(seconds: number, neededBytes: number, chargedBytes: number | undefined, cpuSeconds: number | undefined): void {
    const last = this.#points[this.#points.length - 1];
    if (!last || Math.floor(seconds / this.#slotSeconds) > Math.floor(last.seconds / this.#slotSeconds)) {
      this.#points.push({ seconds, neededBytes, chargedBytes, cpuSeconds });
      return;
    }
    last.seconds = Math.max(last.seconds, seconds);
    last.neededBytes = Math.max(last.neededBytes, neededBytes);
    if (chargedBytes !== undefined) last.chargedBytes = Math.max(last.chargedBytes ?? 0, chargedBytes);
    last.cpuSeconds = cpuSeconds;
  }

  #widen(): void {
    const points = this.#points;
    this.#points = [];
    this.#slotSeconds = Math.max(2 * this.#slotSeconds, (points.at(-1)?.seconds ?? 0) / this.#capacity);
    for (const point of points) this.#add(point.seconds, point.neededBytes, point.chargedBytes, point.cpuSeconds);
  }

  /** The whole run, at full rate before the OOM kill and, if `withEnd`, before the end. */
  detailedPoints({ postMortem, wallSeconds }: Summary, withEnd: boolean): Point[] {
    const ends = [postMortem?.atSeconds, withEnd ? wallSeconds : undefined].filter((end) => end !== undefined);
    let points = this.#points;
    for (const { seconds, neededBytes, chargedBytes, cpuSeconds } of this.#details) {
      const [from = 0, to = 0] = [seconds[0], seconds.at(-1)];
      if (!ends.some((end) => to >= end - TAIL_SECONDS && from <= end + 1e-6)) continue;
      const fine = Array.from(seconds, (time, row) => ({
        seconds: time,
        neededBytes: neededBytes[row] ?? 0,
        chargedBytes: chargedBytes?.[row],
        cpuSeconds: cpuSeconds?.[row],
      }));
      points = spliceIn(points, fine);
    }
    return points;
  }
}

/** The coarse point that straddles the start of the detail keeps its peak, unless the detail shows it. */
function spliceIn(coarse: Point[], fine: Point[]): Point[] {
  const [from = 0, to = 0] = [fine[0]?.seconds, fine.at(-1)?.seconds];
  const before = coarse.filter(({ seconds }) => seconds < from);
  const straddler = coarse[before.length];
  const [first] = fine;
  if (first && straddler) {
    const shared = fine.filter(({ seconds }) => seconds <= straddler.seconds);
    if (!shared.some(({ neededBytes }) => neededBytes >= straddler.neededBytes))
      first.neededBytes = straddler.neededBytes;
  }
  return [...before, ...fine, ...coarse.filter(({ seconds }) => seconds > to)];
}
