import type { Segment } from "../../base/addon/types.js";
import { abbreviated } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import { type Boundary, type Peaks, roundToMicrosecond, Span } from "./span.js";
import type { Figures, Phase } from "./summary.js";

/** Each segment is added to every open phase, so their number must be bounded. */
const MAX_OPEN_PHASES = 1000;

interface Entry {
  name: string;
  /** Whether a plain mark began the phase, so that the next one ends it. */
  sequential: boolean;
  /** A phase has no span until its first segment has ended. */
  span?: Span;
}

/** Turns segments, and the marks between them, into phases and the figures of the whole. */
export class Phases {
  #all: Entry[] = [];
  readonly #open: Entry[] = [];
  readonly #whole: Entry = { name: "", sequential: false };
  #boundary: Boundary = { seconds: 0, totals: null, channels: {} };
  #strayEnds = 0;
  #firstStrayEnd = "";
  #beyondLimit = 0;

  add(segment: Segment): void {
    const innermost = this.innermost();
    for (const entry of [this.#whole, ...this.#open]) {
      if (entry.span) entry.span.add(segment, innermost);
      else entry.span = new Span(this.#boundary, segment, innermost);
    }
    this.#boundary = { seconds: segment.endSeconds, totals: segment.totals, channels: segment.channels };
    if (segment.endedBy) this.#apply(segment.endedBy);
  }

  /** The name of the open phase that began last. */
  innermost(): string | null {
    return this.#open.at(-1)?.name ?? null;
  }

  openNames(): string[] {
    return this.#open.map(({ name }) => name);
  }

  /** Forgets the open phases after a loss of segments, among which any of them may have ended or had its peak. */
  dropOpen(): void {
    const open = new Set(this.#open.splice(0));
    this.#all = this.#all.filter((entry) => !open.has(entry));
  }

  /** Raises the whole run's peaks to those that are known from elsewhere than the segments. */
  raiseWhole(peaks: Peaks): void {
    this.#whole.span?.raise(peaks);
  }

  #apply({ kind, name }: NonNullable<Segment["endedBy"]>): void {
    if (kind === "end") {
      if (this.#close((entry) => entry.name === name)) return;
      if (this.#strayEnds++ === 0) this.#firstStrayEnd = name;
      return;
    }
    if (kind === "mark") this.#close((entry) => entry.sequential);
    if (this.#open.length === MAX_OPEN_PHASES) {
      this.#beyondLimit++;
      return;
    }
    const entry = { name, sequential: kind === "mark" };
    this.#all.push(entry);
    this.#open.push(entry);
  }

  #close(matches: (entry: Entry) => boolean): boolean {
    const index = this.#open.findLastIndex(matches);
    if (index >= 0) this.#open.splice(index, 1);
    return index >= 0;
  }

  /** Gives the figures of the whole run. There must have been a segment. */
  whole(): Figures {
    if (!this.#whole.span) throw new Error("no segment has ended");
    return this.#whole.span.figures();
  }

  /** A phase that is still open runs to the end of the last segment. */
  list(): Phase[] {
    return this.#all.flatMap(({ name, span }, index) =>
      span ? [{ id: index + 1, name, startSeconds: roundToMicrosecond(span.start.seconds), ...span.figures() }] : [],
    );
  }

  notes(): string[] {
    const notes: string[] = [];
    if (this.#strayEnds > 0) {
      const first = abbreviated(this.#firstStrayEnd, 40);
      notes.push(`Ignored ${countOf(this.#strayEnds, "end mark")} with no open phase of that name, first "${first}".`);
    }
    if (this.#beyondLimit > 0) {
      notes.push(
        `Ignored ${countOf(this.#beyondLimit, "phase")} begun while ${countOf(MAX_OPEN_PHASES, "other")} were open.`,
      );
    }
    return notes;
  }
}
