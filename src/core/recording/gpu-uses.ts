// The GPUs of a segment. Each is nested, so that a later version can add to it.
import type { GpuUse, GpuUses } from "../../base/addon/gpu-types.js";
import { ByteReader, ByteWriter } from "./bytes.js";

export function encodeGpus(writer: ByteWriter, { seenSeconds, each }: GpuUses): void {
  writer.float(seenSeconds);
  writer.count(each.length);
  for (const use of each) {
    const one = new ByteWriter();
    for (const text of [use.uuid, use.name]) one.nested(Buffer.from(text));
    for (const bytes of [use.totalMemoryBytes, use.memoryBytes, use.peakMemoryBytes]) one.optional(bytes);
    for (const seconds of [use.busySeconds, use.untoldSeconds]) one.float(seconds);
    for (const count of [use.usedRounds, use.sharedRounds, use.joules === null ? 0 : 1]) one.count(count);
    if (use.joules !== null) one.float(use.joules);
    writer.nested(one.finish());
  }
}

function decodeUse(reader: ByteReader): GpuUse {
  return {
    uuid: reader.nested().toString(),
    name: reader.nested().toString(),
    totalMemoryBytes: reader.optional(),
    memoryBytes: reader.optional(),
    peakMemoryBytes: reader.optional(),
    busySeconds: reader.float(),
    untoldSeconds: reader.float(),
    usedRounds: reader.count(),
    sharedRounds: reader.count(),
    joules: reader.count() === 0 ? null : reader.float(),
  };
}

export function decodeGpus(reader: ByteReader): GpuUses {
  const uses: GpuUses = { seenSeconds: reader.float(), each: [] };
  for (let left = reader.count(); left > 0; left--) uses.each.push(decodeUse(new ByteReader(reader.nested())));
  return uses;
}
