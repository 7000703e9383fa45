// The blocks that hold segments. Times are stored whole, so that a reader works out the very figures that the run did.
import type { Channels, Segment } from "../../base/addon/batch-types.js";
import type { EnergyTotal } from "../../base/addon/energy-types.js";
import type { Sampling } from "../sampling/summary.js";
import { ByteReader, ByteWriter } from "./bytes.js";
import { decodeGpus, encodeGpus } from "./gpu-uses.js";

const MARK_KINDS = ["mark", "begin", "end"] as const;
const HAS = { cpu: 1, io: 2, mark: 4, energy: 8, channels: 16, gpus: 32 };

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

function encodeSegment({ totals, channels, gpus, endedBy, ...segment }: Segment): Buffer {
  // The format has places of their own for these three channels. Every other is stored with its name.
  const { majorFaults = null, "io.readBytes": readBytes, "io.writeBytes": writeBytes, ...others } = channels;
  const io = readBytes === undefined || writeBytes === undefined ? null : [readBytes, writeBytes];
  const named = Object.entries(others);
  const writer = new ByteWriter();
  writer.count(
    (totals.cpu ? HAS.cpu : 0) +
      (io ? HAS.io : 0) +
      (endedBy ? HAS.mark : 0) +
      (totals.energy ? HAS.energy : 0) +
      (named.length > 0 ? HAS.channels : 0) +
      (gpus ? HAS.gpus : 0),
  );
  writer.float(segment.endSeconds);
  for (const bytes of [segment.startNeededBytes, segment.peakNeededBytes, segment.overheadBytes]) writer.count(bytes);
  for (const bytes of [segment.peakChargedBytes, segment.chargedAtMostBytes]) writer.optional(bytes);
  for (const bytes of [segment.limitBytes, segment.oomLimitBytes]) writer.optional(bytes);
  for (const count of [majorFaults, totals.oomKills]) writer.optional(count);
  if (totals.cpu) {
    const { totalSeconds, userSeconds, systemSeconds } = totals.cpu;
    for (const seconds of [totalSeconds, userSeconds, systemSeconds]) writer.float(seconds);
  }
  for (const bytes of io ?? []) writer.count(bytes);
  if (endedBy) {
    writer.count(MARK_KINDS.indexOf(endedBy.kind));
    writer.nested(Buffer.from(endedBy.name));
  }
  if (totals.energy) writer.count(totals.energy.length);
  for (const { kind, joules, nodeJoules, missedSeconds } of totals.energy ?? []) {
    writer.nested(Buffer.from(kind));
    for (const amount of [joules, nodeJoules, missedSeconds]) writer.float(amount);
  }
  if (named.length > 0) writer.count(named.length);
  for (const [name, value] of named) {
    writer.nested(Buffer.from(name));
    writer.float(value);
  }
  if (gpus) encodeGpus(writer, gpus);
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

/** A mark of a kind that a later version added begins and ends no phase. */
function decodeMark(reader: ByteReader): Segment["endedBy"] {
  const kind = MARK_KINDS[reader.count()];
  const name = reader.nested().toString();
  return kind ? { kind, name } : null;
}

function decodeChannels(reader: ByteReader): Channels {
  const entries: [string, number][] = [];
  for (let left = reader.count(); left > 0; left--) entries.push([reader.nested().toString(), reader.float(2 ** 64)]);
  return Object.fromEntries(entries);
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
    totals: { cpu: null, oomKills: null },
    channels: {},
    endedBy: null,
  };
  const { totals, channels } = segment;
  const majorFaults = reader.optional();
  if (majorFaults !== null) channels.majorFaults = majorFaults;
  totals.oomKills = reader.optional();
  if (flags & HAS.cpu) {
    totals.cpu = { totalSeconds: reader.float(), userSeconds: reader.float(), systemSeconds: reader.float() };
  }
  if (flags & HAS.io) Object.assign(channels, { "io.readBytes": reader.count(), "io.writeBytes": reader.count() });
  if (flags & HAS.mark) segment.endedBy = decodeMark(reader);
  if (flags & HAS.energy) totals.energy = decodeEnergy(reader);
  if (flags & HAS.channels) segment.channels = { ...decodeChannels(reader), ...channels };
  if (flags & HAS.gpus) segment.gpus = decodeGpus(reader);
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
