import type { Segment } from "../../base/addon/batch-types.js";
import { abbreviated } from "../../base/printable.js";
import { countOf } from "../../base/units.js";
import { heaviest, MOST_ABRIDGED, PhaseArchive } from "./phase-archive.js";
import { type Boundary, type Peaks, roundToMicrosecond, Span } from "./span.js";
import type { Figures, Phase } from "./summary.js";

/** Each segment is added to every open phase, so their number must be bounded. */
const MAX_OPEN_PHASES = 1000;
/** When there are this many recent phases, the older half go to the archive. */
const MOST_RECENT = 64;

interface Entry {
  id: number;
  name: string;
  /** Whether a plain mark began the phase, so that the next one ends it. */
  sequential: boolean;
  /** A phase has no span until its first segment has ended. */
  span?: Span;
}

function phaseOf({ id, name, span }: Entry): Phase[] {
  return span ? [{ id, name, startSeconds: roundToMicrosecond(span.start.seconds), ...span.figures() }] : [];
}

/** Turns segments, and the marks between them, into phases and the figures of the whole. */
export class Phases {
  readonly #archive = new PhaseArchive();
  /** These were still open when their turn for the archive came. */
  #lasting: Entry[] = [];
  #recent: Entry[] = [];
  #count = 0;
  readonly #open: Entry[] = [];
  readonly #whole: Entry = { id: 0, name: "", sequential: false };
  #boundary: Boundary = { seconds: 0, totals: null, channels: {} };
  #strayEnds = 0;
  #firstStrayEnd = "";
  #beyondLimit = 0;

  add(segment: Segment): void {
    this.#extendOpen(segment);
    const { endSeconds: seconds, totals, channels, gpus } = segment;
    this.#boundary = { seconds, totals, channels, gpus };
    if (segment.endedBy) this.#apply(segment.endedBy);
  }

  /** Takes in the open segment so far. It leaves no trace once the segment has ended, since its peaks only rise. */
  preview(segment: Segment): void {
    this.#extendOpen({ ...segment, chargedAtMostBytes: 0 });
  }

  #extendOpen(segment: Segment): void {
    const innermost = this.innermost();
    for (const entry of [this.#whole, ...this.#open]) {
      if (entry.span) entry.span.add(segment, innermost);
      else entry.span = new Span(this.#boundary, segment, innermost);
    }
  }

  /** The name of the open phase that began last. */
  innermost(): string | null {
    return this.#open.at(-1)?.name ?? null;
  }

  openNames(): string[] {
    return this.#open.map(({ name }) => name);
  }

  openIds(): Set<number> {
    return new Set(this.#open.map(({ id }) => id));
  }

  /** Forgets the open phases after a loss of segments, among which any of them may have ended or had its peak. */
  dropOpen(): void {
    const open = new Set(this.#open.splice(0));
    this.#lasting = this.#lasting.filter((entry) => !open.has(entry));
    this.#recent = this.#recent.filter((entry) => !open.has(entry));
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
    const entry = { id: ++this.#count, name, sequential: kind === "mark" };
    this.#open.push(entry);
    if (this.#recent.push(entry) < MOST_RECENT) return;
    const older = this.#recent.splice(0, MOST_RECENT / 2);
    this.#lasting.push(...older.filter((each) => this.#open.includes(each)));
    this.#archive.add(older.filter((each) => !this.#open.includes(each)).flatMap(phaseOf));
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

  /** How many phases have begun. */
  get count(): number {
    return this.#count;
  }

  /** An estimate of working files falls as it gets better, so a phase may have had one above the whole run's. */
  #withinWhole(phase: Phase): Phase {
    const most = this.#whole.span?.workingFileBytes() ?? Infinity;
    if ((phase.memory.peakWorkingFileBytes ?? 0) <= most) return phase;
    return { ...phase, memory: { ...phase.memory, peakWorkingFileBytes: most } };
  }

  /** Yields the phases in order, and keeps few in memory. One that is still open runs to the end of the last segment. */
  *all(): Generator<Phase> {
    // They are numbered anew, so that those which were dropped leave no gaps.
    let id = 0;
    for (const phase of this.#inOrder()) yield { ...this.#withinWhole(phase), id: ++id };
  }

  *#inOrder(): Generator<Phase> {
    const unarchived = [...this.#lasting, ...this.#recent].toReversed();
    function* upTo(end: number): Generator<Phase> {
      for (let entry = unarchived.at(-1); entry && entry.id < end; entry = unarchived.at(-1)) {
        unarchived.pop();
        yield* phaseOf(entry);
      }
    }
    for (const phase of this.#archive) {
      yield* upTo(phase.id);
      yield phase;
    }
    yield* upTo(Infinity);
  }

  list(): Phase[] {
    return [...this.all()];
  }

  /** Lists the phases or, if there are hundreds, the heaviest of them. */
  abridged(): Phase[] {
    const unarchived = [...this.#lasting, ...this.#recent].flatMap(phaseOf);
    return heaviest([...this.#archive.heaviest, ...unarchived], MOST_ABRIDGED).map((phase) => this.#withinWhole(phase));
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
