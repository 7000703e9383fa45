// `jobgauge/recording`. All of it must keep working in every later release.

import { chunksOf } from "../base/files/input.js";
import { printable } from "../base/printable.js";
import { check, type Rule } from "../base/settings/check-options.js";
import { PATH } from "../base/settings/kinds.js";
import { eventsOf, type RecordingEvent } from "../core/recording/reader.js";

export type { RecordingEvent } from "../core/recording/reader.js";
export type { Series } from "../core/recording/series.js";

const SOURCE: Rule = {
  expected: "a path, or a stream of bytes",
  accepts: (value) =>
    PATH.accepts(value) || (typeof value === "object" && value !== null && Symbol.asyncIterator in value),
};

/**
 * Reads a recording as a stream, up to its present end. Damage is skipped with a warning, and the last
 * event is the summary. The arrays in an event are yours to keep.
 */
export function readRecording(source: string | AsyncIterable<Uint8Array>): AsyncGenerator<RecordingEvent, void> {
  check("source", source, SOURCE);
  return typeof source === "string" ? eventsOf(chunksOf(source), printable(source)) : eventsOf(source, "the stream");
}
