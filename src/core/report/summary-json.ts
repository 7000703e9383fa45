import { toJson } from "../../base/printable.js";
import type { Phase, Summary } from "../sampling/summary.js";

const PIECE_LENGTH = 32_000;

/** Gives a summary's file in pieces, so that its phases, which come last, need not all be in memory. */
export function* summaryJson(summary: Summary, phases: Iterable<Phase>): Generator<string> {
  const { phases: _, ...rest } = summary;
  let piece = `${toJson(rest, 2).slice(0, -"\n}".length)},\n  "phases": [`;
  let separator = "";
  for (const phase of phases) {
    // Two arrays around it give the phase its indent.
    piece += separator + toJson([[phase]], 2).slice("[\n  [".length, -"\n  ]\n]".length);
    separator = ",";
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield `${piece}${separator && "\n  "}]\n}\n`;
}
