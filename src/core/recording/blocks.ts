// The kinds of block. A number is never given another meaning, and a reader skips one that it does not know.
import type { Opening } from "../sampling/follower.js";
import type { Slice } from "../sampling/slices.js";
import type { PostMortem, Summary } from "../sampling/summary.js";
import { encodeFrame } from "./frame.js";
import { encodeProgress, encodeSegments, type Progress, type SegmentRun } from "./segments.js";
import { encodeSeries, type Series } from "./series.js";

export const KINDS = {
  start: 1,
  series: 2,
  segments: 3,
  progress: 4,
  detail: 5,
  postMortem: 6,
  end: 7,
} as const;

export interface Start extends Opening {
  /** Again, for a file whose header is damaged. */
  format: number;
}

export interface End {
  segmentCount: number;
  /** The summary's phases are left out, since the segments give them. */
  summary: Summary;
  slices?: Slice[];
}

export type Block =
  | { type: "start"; start: Start }
  | { type: "series" | "detail"; series: Series }
  | { type: "segments"; run: SegmentRun }
  | { type: "progress"; progress: Progress }
  | { type: "postMortem"; postMortem: PostMortem }
  | { type: "end"; end: End };

function payloadOf(block: Block): Buffer {
  const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
  switch (block.type) {
    case "start":
      return json(block.start);
    case "segments":
      return encodeSegments(block.run);
    case "progress":
      return encodeProgress(block.progress);
    case "postMortem":
      return json(block.postMortem);
    case "end":
      return json(block.end);
    default:
      return encodeSeries(block.series);
  }
}

export function encodeBlock(block: Block): Buffer {
  return encodeFrame({ kind: KINDS[block.type], payload: payloadOf(block) });
}
