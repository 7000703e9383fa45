import { type Block, KINDS } from "./blocks.js";
import type { Frame } from "./frame.js";
import { END, POST_MORTEM, parseAs, START } from "./schemas.js";
import { decodeProgress, decodeSegments } from "./segments.js";
import { decodeSeries } from "./series.js";

/** Gives null for a kind of block that a later version added. Throws if the payload makes no sense. */
export function decodeBlock({ kind, payload }: Frame): Block | null {
  switch (kind) {
    case KINDS.start:
      return { type: "start", start: parseAs(START, payload.toString()) };
    case KINDS.series:
      return { type: "series", series: decodeSeries(payload) };
    case KINDS.detail:
      return { type: "detail", series: decodeSeries(payload) };
    case KINDS.segments:
      return { type: "segments", run: decodeSegments(payload) };
    case KINDS.progress:
      return { type: "progress", progress: decodeProgress(payload) };
    case KINDS.postMortem:
      return { type: "postMortem", postMortem: parseAs(POST_MORTEM, payload.toString()) };
    case KINDS.end:
      return { type: "end", end: parseAs(END, payload.toString()) };
    default:
      return null;
  }
}
