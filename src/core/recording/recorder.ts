import type { Samples, Segment } from "../../base/addon/batch-types.js";
import type { Follower, Opening, Update } from "../sampling/follower.js";
import { Slices } from "../sampling/slices.js";
import type { Summary } from "../sampling/summary.js";
import { firstAfter, sliceSamples } from "../sampling/tail.js";
import { type Block, encodeBlock } from "./blocks.js";
import { Bucketer } from "./bucketer.js";
import { FORMAT, fileHeader } from "./frame.js";
import { MAX_ROWS, seriesOf } from "./series.js";

/** If nothing notable happens, what has been gathered is written when this share of the run's age has passed. */
const QUIET_PER_AGE = 2e-4;
/** A peak is written at once when it has risen by this share. */
const PEAK_STEP = 1e-3;
const MOST_ROWS_HELD = 4096;
const SEGMENTS_PER_BLOCK = 256;
/** Nothing can be summarized without the start, so it is written again with these writes. */
const REPEAT_START_AT = new Set([2, 16, 256, 4096]);
/** Approaches to the limit that can be written one after another: a climb from 90% has five. */
const APPROACH_BURST = 10;

export interface RecorderOptions {
  /** A fixed width for the buckets. */
  resolutionSeconds?: number | undefined;
  /** Set this to carry on with a file that has its header, and this many segments. */
  segmentsBefore?: number | undefined;
  /** Whether the end is to say which programs and ranks used what, and when. */
  keepsSlices?: boolean;
}

/** `markBytes` says how many of the bytes hold marks. */
type Write = (bytes: Buffer, markBytes?: number) => void;

/** Decides what goes into a recording and when. It reads no clock and no file, and gives its bytes to `write`. */
export class Recorder implements Follower {
  readonly #write: Write;
  readonly #options: RecorderOptions;
  readonly #slices = new Slices();
  #start: Buffer = Buffer.alloc(0);
  #bucketer = new Bucketer(0);
  #segmentCount: number;
  #writes = 0;
  #written: Segment | null = null;
  #detailUntil = -1;
  #approachCredit = APPROACH_BURST;
  #approachedAt = 0;

  constructor(write: Write, options: RecorderOptions = {}) {
    this.#write = write;
    this.#options = options;
    this.#segmentCount = options.segmentsBefore ?? 0;
  }

  begin(opening: Opening): void {
    const isFirst = this.#start.length === 0;
    if (isFirst) this.#bucketer = new Bucketer(opening.intervalSeconds, this.#options.resolutionSeconds);
    this.#start = encodeBlock({ type: "start", start: { format: FORMAT, ...opening } });
    const needsHeader = isFirst && this.#options.segmentsBefore === undefined;
    this.#write(needsHeader ? Buffer.concat([fileHeader(), this.#start]) : this.#start);
  }

  add(update: Update): void {
    const { samples, segments, latest, postMortem, detail, ended } = update;
    if (this.#options.keepsSlices) this.#slices.add(update);
    const tellsAll = postMortem?.cause === "oom-kill" || (postMortem !== null && this.#mayApproach(latest.endSeconds));
    const isDue = ended || tellsAll || segments.length > 0 || this.#isWorthWriting(latest);
    const isUnmerged = isDue && this.#bucketer.passesThrough(samples);
    if (!isUnmerged) this.#bucketer.add(samples);
    if (!isDue) return;

    // Figures come before the series, so that a write that is cut short loses the lesser part.
    const marks: Buffer[] = [];
    for (let first = 0; first < segments.length; first += SEGMENTS_PER_BLOCK) {
      const run = {
        firstIndex: this.#segmentCount + first,
        segments: segments.slice(first, first + SEGMENTS_PER_BLOCK),
      };
      marks.push(encodeBlock({ type: "segments", run }));
    }
    this.#segmentCount += segments.length;
    const index = this.#segmentCount - (ended ? 1 : 0);
    const blocks: Block[] = [{ type: "progress", progress: { index, segment: latest, sampling: update.sampling() } }];
    if (tellsAll && postMortem) blocks.push({ type: "postMortem", postMortem });
    const series = isUnmerged ? seriesOf(samples) : this.#bucketer.take(ended);
    if (series.seconds.length > 0) blocks.push({ type: "series", series });
    if (detail && (tellsAll || ended)) blocks.push(...this.#newDetail(detail));

    this.#written = latest;
    const repeat = REPEAT_START_AT.has(++this.#writes) || ended ? [this.#start] : [];
    const markBytes = marks.reduce((total, block) => total + block.length, 0);
    this.#write(Buffer.concat([...marks, ...blocks.map(encodeBlock), ...repeat]), markBytes);
  }

  end(summary: Summary): void {
    const end = { segmentCount: this.#segmentCount, summary: { ...summary, phases: [] }, slices: this.#slices.list() };
    this.#write(encodeBlock({ type: "end", end }));
  }

  #isWorthWriting(latest: Segment): boolean {
    const written = this.#written;
    if (!written || latest.totals.oomKills !== written.totals.oomKills) return true;
    const rose = (peak: "peakNeededBytes" | "peakChargedBytes"): boolean =>
      (latest[peak] ?? 0) > (written[peak] ?? 0) * (1 + PEAK_STEP);
    const quietSeconds = latest.endSeconds - written.endSeconds;
    return (
      rose("peakNeededBytes") ||
      rose("peakChargedBytes") ||
      quietSeconds > latest.endSeconds * QUIET_PER_AGE ||
      this.#bucketer.count >= MOST_ROWS_HELD
    );
  }

  /** A job that nears its limit every few seconds for a week must not fill the file with its last seconds. */
  #mayApproach(now: number): boolean {
    const earned = (now - this.#approachedAt) / Math.max(now / 8, 2);
    this.#approachedAt = now;
    this.#approachCredit = Math.min(this.#approachCredit + earned, APPROACH_BURST);
    if (this.#approachCredit < 1) return false;
    this.#approachCredit--;
    return true;
  }

  #newDetail(detail: Samples): Block[] {
    const first = Math.max(firstAfter(detail.seconds, this.#detailUntil), detail.seconds.length - MAX_ROWS);
    this.#detailUntil = detail.seconds.at(-1) ?? this.#detailUntil;
    return first < detail.seconds.length ? [{ type: "detail", series: seriesOf(sliceSamples(detail, first)) }] : [];
  }
}
