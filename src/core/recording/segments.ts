// The blocks that hold segments. Times are stored whole, so that a reader works out the very figures that the run did.
import type { EnergyTotal, Segment } from "../../base/addon/types.js";
import type { Sampling } from "../sampling/summary.js";
import { ByteReader, ByteWriter } from "./bytes.js";

const MARK_KINDS = ["mark", "begin", "end"] as const;

/** Segments are numbered from 0, so that a reader knows when some are missing. */
export interface SegmentRun {
  firstIndex: number;
  segments: Segment[];
}

/** The open segment so far, which stands in for it if the recording ends here. */
export interface Progress {
  index: number;
  segment: Segment;
  sampling: Omit<Sampling, "intervalSeconds">;
}

function encodeSegment({ totals, endedBy, ...segment }: Segment): Buffer {
  const writer = new ByteWriter();
  writer.count((totals.cpu ? 1 : 0) + (totals.io ? 2 : 0) + (endedBy ? 4 : 0) + (totals.energy ? 8 : 0));
  writer.float(segment.endSeconds);
  for (const bytes of [segment.startNeededBytes, segment.peakNeededBytes, segment.overheadBytes]) writer.count(bytes);
  for (const bytes of [segment.peakChargedBytes, segment.chargedAtMostBytes]) writer.optional(bytes);
  for (const bytes of [segment.limitBytes, segment.oomLimitBytes]) writer.optional(bytes);
  for (const count of [totals.majorFaults, totals.oomKills]) writer.optional(count);
  if (totals.cpu) {
    const { totalSeconds, userSeconds, systemSeconds } = totals.cpu;
    for (const seconds of [totalSeconds, userSeconds, systemSeconds]) writer.float(seconds);
  }
  if (totals.io) for (const bytes of [totals.io.readBytes, totals.io.writeBytes]) writer.count(bytes);
  if (endedBy) {
    writer.count(MARK_KINDS.indexOf(endedBy.kind));
    writer.nested(Buffer.from(endedBy.name));
  }
  if (totals.energy) writer.count(totals.energy.length);
  for (const { kind, joules, nodeJoules, missedSeconds } of totals.energy ?? []) {
    writer.nested(Buffer.from(kind));
    for (const amount of [joules, nodeJoules, missedSeconds]) writer.float(amount);
  }
  return writer.finish();
}

function decodeEnergy(reader: ByteReader): EnergyTotal[] {
  const totals: EnergyTotal[] = [];
  for (let left = reader.count(); left > 0; left--) {
    const kind = reader.nested().toString();
    totals.push({ kind, joules: reader.float(), nodeJoules: reader.float(), missedSeconds: reader.float() });
  }
  return totals;
}

function decodeMark(reader: ByteReader): Segment["endedBy"] {
  const kind = MARK_KINDS[reader.count()];
  return kind ? { kind, name: reader.nested().toString() } : null;
}

function decodeSegment(bytes: Buffer): Segment {
  const reader = new ByteReader(bytes);
  const flags = reader.count();
  const segment: Segment = {
    endSeconds: reader.float(),
    startNeededBytes: reader.count(),
    peakNeededBytes: reader.count(),
    overheadBytes: reader.count(),
    peakChargedBytes: reader.optional(),
    chargedAtMostBytes: reader.optional(),
    limitBytes: reader.optional(),
    oomLimitBytes: reader.optional(),
    totals: {
      majorFaults: reader.optional(),
      oomKills: reader.optional(),
      cpu:
        flags & 1 ? { totalSeconds: reader.float(), userSeconds: reader.float(), systemSeconds: reader.float() } : null,
      io: flags & 2 ? { readBytes: reader.count(), writeBytes: reader.count() } : null,
    },
    endedBy: flags & 4 ? decodeMark(reader) : null,
  };
  if (flags & 8) segment.totals.energy = decodeEnergy(reader);
  return segment;
}

export function encodeSegments({ firstIndex, segments }: SegmentRun): Buffer {
  const writer = new ByteWriter();
  writer.count(firstIndex);
  for (const segment of segments) writer.nested(encodeSegment(segment));
  return writer.finish();
}

export function decodeSegments(payload: Buffer): SegmentRun {
  const reader = new ByteReader(payload);
  const run: SegmentRun = { firstIndex: reader.count(), segments: [] };
  while (reader.remaining > 0) run.segments.push(decodeSegment(reader.nested()));
  return run;
}

export function encodeProgress({ index, segment, sampling }: Progress): Buffer {
  const writer = new ByteWriter();
  writer.count(index);
  writer.nested(encodeSegment(segment));
  for (const count of [sampling.ticks, sampling.missed, sampling.throttled]) writer.count(count);
  writer.float(sampling.longestGapSeconds);
  return writer.finish();
}

export function decodeProgress(payload: Buffer): Progress {
  const reader = new ByteReader(payload);
  return {
    index: reader.count(),
    segment: decodeSegment(reader.nested()),
    sampling: {
      ticks: reader.count(),
      missed: reader.count(),
      throttled: reader.count(),
      longestGapSeconds: reader.float(),
    },
  };
}
