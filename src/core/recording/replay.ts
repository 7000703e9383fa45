import type { Segment } from "../../base/addon/batch-types.js";
import { stillHolds } from "../sampling/post-mortem.js";
import { Summarizer } from "../sampling/summarizer.js";
import type { PostMortem, Summary } from "../sampling/summary.js";
import type { Block, End, Start } from "./blocks.js";
import type { Progress } from "./segments.js";
import type { Series } from "./series.js";

const CUT_OFF =
  "The recording has no end: it is still being written, or was cut off. The figures go as far as it does.";
const DAMAGED = "Part of the recording is damaged. The phases that it touched are left out.";

function highest(values: Float64Array | null, floor: number): number {
  return values?.reduce((a, b) => Math.max(a, b), floor) ?? floor;
}

/** Works a summary out again from blocks, any of which may be missing. */
export class Replay {
  readonly summarizer = new Summarizer();
  /** The latest: more can become known of a job as it runs. */
  start: Start | null = null;
  end: End | null = null;
  progress: Progress | null = null;
  postMortem: PostMortem | null = null;
  segmentCount = 0;
  #lostSegments = false;
  readonly #seen = { peakNeededBytes: 0, peakChargedBytes: 0, lastNeededBytes: 0 };

  add(block: Block): void {
    switch (block.type) {
      case "start":
        this.start = block.start;
        break;
      case "series":
        this.#addSeries(block.series);
        break;
      case "segments":
        for (const [offset, segment] of block.run.segments.entries()) {
          this.#addSegment(block.run.firstIndex + offset, segment);
        }
        break;
      case "progress":
        this.progress = block.progress;
        break;
      case "postMortem":
        this.postMortem = block.postMortem;
        break;
      case "end":
        this.end = block.end;
        break;
      case "detail":
        break;
    }
  }

  #addSeries({ seconds, peakNeededBytes, peakChargedBytes, lastNeededBytes }: Series): void {
    this.summarizer.addSamples({ seconds, neededBytes: peakNeededBytes, chargedBytes: peakChargedBytes });
    const seen = this.#seen;
    seen.peakNeededBytes = highest(peakNeededBytes, seen.peakNeededBytes);
    seen.peakChargedBytes = highest(peakChargedBytes, seen.peakChargedBytes);
    seen.lastNeededBytes = lastNeededBytes.at(-1) ?? seen.lastNeededBytes;
  }

  #addSegment(index: number, segment: Segment): void {
    if (index < this.segmentCount) return;
    if (index === this.segmentCount) {
      this.summarizer.addSegment(segment);
    } else {
      this.#loseSegments();
      this.summarizer.addSegment({ ...segment, chargedAtMostBytes: null });
    }
    this.segmentCount = index + 1;
  }

  #loseSegments(): void {
    this.summarizer.phases.dropOpen();
    this.#lostSegments = true;
  }

  /** Closes the open segment where the recording stops, and returns it unless it was closed already. Call it last. */
  closeOpenSegment(): Segment | null {
    if (!this.progress || this.progress.index < this.segmentCount) return null;
    this.#addSegment(this.progress.index, this.progress.segment);
    return this.progress.segment;
  }

  /** Gives null if the blocks are too few to say what was measured. Call it last. */
  summary(): Summary | null {
    if (!this.end) return this.#summaryWithoutEnd();
    const { summary, segmentCount } = this.end;
    // The last progress repeats the last segment whole. Any other is only a part of one.
    if (this.progress?.segment.endSeconds.toFixed(6) === summary.wallSeconds.toFixed(6)) this.closeOpenSegment();
    if (this.segmentCount !== segmentCount) this.#loseSegments();
    const whole = { ...summary, phases: this.summarizer.phases.list() };
    return this.#lostSegments ? { ...whole, complete: false, notes: [...summary.notes, DAMAGED] } : whole;
  }

  #summaryWithoutEnd(): Summary | null {
    this.closeOpenSegment();
    if (!this.start || !this.progress) return null;
    const { subject, intervalSeconds, notes } = this.start;
    const endsNearLimit =
      this.postMortem && stillHolds(this.postMortem, this.#seen.lastNeededBytes, this.progress.segment);
    const killed = this.postMortem?.cause === "oom-kill";
    const sawKill = (this.progress.segment.totals.oomKills ?? 0) > 0;
    // The series may still show a peak that was in a lost segment.
    if (this.#lostSegments) this.summarizer.phases.raiseWhole(this.#seen);
    return this.summarizer.summary(subject, {
      exit: null,
      complete: false,
      sampling: { intervalSeconds, ...this.progress.sampling },
      postMortem: killed || (endsNearLimit && !sawKill) ? this.postMortem : null,
      notes: [...notes, CUT_OFF, ...(this.#lostSegments ? [DAMAGED] : [])],
    });
  }
}
