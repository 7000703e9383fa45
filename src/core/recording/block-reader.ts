import { messageOf } from "../../base/errors.js";
import { countOf } from "../../base/units.js";
import type { Block, Start } from "./blocks.js";
import { decodeBlock } from "./decode.js";
import { requireKnownFormat, Scanner } from "./scanner.js";

const MOST_WARNINGS = 10;

export type Reading = Block | { type: "warning"; message: string };

/** Turns a recording's bytes into its sound blocks, and a warning for each stretch that is not one. */
export class BlockReader {
  readonly #name: string;
  readonly #scanner: Scanner;
  #start: Start | undefined;
  #soundBytes = 0;
  #warnings = 0;
  #ended = false;
  #stopped = false;

  constructor(name: string) {
    this.#name = name;
    this.#scanner = new Scanner(name);
  }

  /** Where the last sound block ends. */
  get soundBytes(): number {
    return Math.max(this.#soundBytes, this.#scanner.headerBytes);
  }

  /** `chunk` is null at the end. Throws if this is no recording, or one of a newer format. */
  *read(chunk: Uint8Array | null): Generator<Reading> {
    if (this.#stopped) return;
    for (const frame of this.#scanner.scan(chunk)) {
      const skipped = frame.start - this.soundBytes;
      let block: Block | null = null;
      let problem: string | undefined;
      try {
        block = decodeBlock(frame);
      } catch (error) {
        problem = `skipped a block at byte ${frame.start} that makes no sense (${messageOf(error)})`;
      }
      if (block && this.#belongsElsewhere(block)) {
        this.#stopped = true;
        yield* this.#warn(`another recording begins after byte ${this.soundBytes}, and was not read`);
        return;
      }
      if (skipped > 0) yield* this.#warn(`skipped ${countOf(skipped, "damaged byte")} at byte ${this.soundBytes}`);
      if (problem !== undefined) yield* this.#warn(problem);
      this.#soundBytes = frame.end;
      if (block) yield block;
    }
    if (!chunk) yield* this.#warnOfEnd();
  }

  #belongsElsewhere(block: Block): boolean {
    if (this.#ended) return true;
    this.#ended = block.type === "end";
    if (block.type !== "start") return false;
    requireKnownFormat(this.#name, block.start.format);
    this.#start ??= block.start;
    return block.start.subject.startedAt !== this.#start.subject.startedAt;
  }

  *#warnOfEnd(): Generator<Reading> {
    const left = this.#scanner.size - this.soundBytes;
    const rest = `${countOf(left, "byte")} after byte ${this.soundBytes}`;
    if (this.#ended) {
      if (left > 0) yield* this.#warn(`skipped ${rest}, where the recording ends`);
    } else {
      const torn = left > 0 ? `; skipped ${rest}` : "";
      yield { type: "warning", message: `${this.#name} has no end: it is still being written, or was cut off${torn}` };
    }
  }

  *#warn(problem: string): Generator<Reading> {
    if (++this.#warnings > MOST_WARNINGS) return;
    const more = this.#warnings === MOST_WARNINGS ? "; further damage is not listed" : "";
    yield { type: "warning", message: `${this.#name}: ${problem}${more}` };
  }
}
