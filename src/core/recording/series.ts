import type { Samples } from "../../base/addon/batch-types.js";
import { ByteReader, ByteWriter } from "./bytes.js";

/** A run of buckets, as columns of equal length. Each bucket holds the samples since the one before. */
export interface Series {
  /** When its last sample was taken, since the measurement began. */
  seconds: Float64Array;
  peakNeededBytes: Float64Array;
  lastNeededBytes: Float64Array;
  /** The two columns of charged memory are null for a process tree. */
  peakChargedBytes: Float64Array | null;
  lastChargedBytes: Float64Array | null;
  /** CPU time since the measurement began. */
  cpuSeconds: Float64Array | null;
}

/** A bucket for each sample. */
export function seriesOf({ seconds, neededBytes, chargedBytes, cpuSeconds }: Samples): Series {
  return {
    seconds,
    peakNeededBytes: neededBytes,
    lastNeededBytes: neededBytes,
    peakChargedBytes: chargedBytes,
    lastChargedBytes: chargedBytes,
    cpuSeconds,
  };
}

const PAGE_BYTES = 4096;
const MICROSECONDS = 1e6;

// Most rows repeat the one before, so a column is a list of changes in which a zero is followed by
// the number of further zeros.
function writeColumn(writer: ByteWriter, values: Float64Array, base: Float64Array | null, scale: number): void {
  let [previous, zeros] = [0, 0];
  for (let row = 0; row < values.length; row++) {
    const value = Math.round((values[row] ?? 0) * scale);
    const change = value - (base ? (base[row] ?? 0) * scale : previous);
    previous = value;
    if (change === 0) {
      zeros++;
      continue;
    }
    writeZeros(writer, zeros);
    zeros = 0;
    writer.change(change);
  }
  writeZeros(writer, zeros);
}

function writeZeros(writer: ByteWriter, count: number): void {
  if (count === 0) return;
  writer.change(0);
  writer.count(count - 1);
}

function readColumn(reader: ByteReader, length: number): Float64Array {
  const changes = new Float64Array(length);
  for (let row = 0; row < length; row++) {
    changes[row] = reader.change();
    if (changes[row] === 0) row += reader.count();
  }
  return changes;
}

function accumulate(changes: Float64Array, multiplier: number, divisor: number): Float64Array {
  for (let row = 0, sum = 0; row < changes.length; row++) {
    sum += changes[row] ?? 0;
    changes[row] = (sum * multiplier) / divisor;
  }
  return changes;
}

function writeTimes(writer: ByteWriter, seconds: Float64Array): void {
  writeColumn(writer, seconds, null, MICROSECONDS);
}

const isWholePages = (bytes: number): boolean => Number.isInteger(bytes / PAGE_BYTES);

function writeMemory(writer: ByteWriter, peak: Float64Array, last: Float64Array): void {
  const unit = last.every(isWholePages) && (peak === last || peak.every(isWholePages)) ? PAGE_BYTES : 1;
  writer.count(unit);
  writeColumn(writer, last, null, 1 / unit);
  if (peak === last) writeZeros(writer, last.length);
  else writeColumn(writer, peak, last, 1 / unit);
}

function readMemory(reader: ByteReader, length: number): [peak: Float64Array, last: Float64Array] {
  const unit = reader.count();
  const last = accumulate(readColumn(reader, length), unit, 1);
  const peak = readColumn(reader, length);
  for (let row = 0; row < length; row++) peak[row] = (last[row] ?? 0) + (peak[row] ?? 0) * unit;
  return [peak, last];
}

/** This is over 15 s at the highest rate, which is more than the sampler's buffer and the tail can hold. */
export const MAX_ROWS = 2 ** 18;

export function encodeSeries(series: Series): Buffer {
  const { seconds, peakChargedBytes, lastChargedBytes, cpuSeconds } = series;
  const writer = new ByteWriter();
  writer.count(seconds.length);
  writer.count((peakChargedBytes ? 1 : 0) + (cpuSeconds ? 2 : 0));
  writeTimes(writer, seconds);
  writeMemory(writer, series.peakNeededBytes, series.lastNeededBytes);
  if (peakChargedBytes && lastChargedBytes) writeMemory(writer, peakChargedBytes, lastChargedBytes);
  if (cpuSeconds) writeTimes(writer, cpuSeconds);
  return writer.finish();
}

export function decodeSeries(payload: Buffer): Series {
  const reader = new ByteReader(payload);
  const length = reader.count();
  if (length > MAX_ROWS) throw new RangeError(`a series has ${length} rows`);
  const flags = reader.count();
  const readTimes = (): Float64Array => accumulate(readColumn(reader, length), 1, MICROSECONDS);
  const seconds = readTimes();
  const [peakNeededBytes, lastNeededBytes] = readMemory(reader, length);
  const [peakChargedBytes, lastChargedBytes] = flags & 1 ? readMemory(reader, length) : [null, null];
  const cpuSeconds = flags & 2 ? readTimes() : null;
  return { seconds, peakNeededBytes, lastNeededBytes, peakChargedBytes, lastChargedBytes, cpuSeconds };
}
