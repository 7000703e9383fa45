// The outside of a recording. docs/recording-format.md describes the whole format.
//
//   file    "JOBGAUGE"  format:u16  crc32          frame...
//   frame   FF 4A  kind:u8  length:u24  check:u16  payload  crc32
//
// A file is only appended to, and every frame can be checked and decoded without any other. So a
// reader that meets damage looks for the next FF 4A, which no UTF-8 text can contain, and goes on.

export const FORMAT = 1;
export const MAGIC = Buffer.from("JOBGAUGE");
export const SYNC = Buffer.from([0xff, 0x4a]);
export const FILE_HEADER_BYTES = 14;
export const FRAME_HEADER_BYTES = 8;
export const CHECKSUM_BYTES = 4;

export interface Frame {
  kind: number;
  payload: Buffer;
}

let zlib: typeof import("node:zlib") | undefined;

/** node:zlib takes milliseconds to load, which a run that records nothing should not pay. */
export function crc32(bytes: Uint8Array): number {
  zlib ??= process.getBuiltinModule("node:zlib");
  return zlib.crc32(bytes);
}

/** This check guards the length, so that a damaged one does not make a reader wait for megabytes. */
export function headerCheck(frame: Buffer): number {
  return crc32(frame.subarray(0, 6)) % 0x10000;
}

export function fileHeader(format = FORMAT): Buffer {
  const header = Buffer.alloc(FILE_HEADER_BYTES);
  const end = header.writeUInt16LE(format, MAGIC.copy(header));
  header.writeUInt32LE(crc32(header.subarray(0, end)), end);
  return header;
}

/** The payload must be under 16 MiB. */
export function encodeFrame({ kind, payload }: Frame): Buffer {
  const end = FRAME_HEADER_BYTES + payload.length;
  const frame = Buffer.allocUnsafe(end + CHECKSUM_BYTES);
  frame.set(SYNC);
  frame.writeUInt8(kind, 2);
  frame.writeUIntLE(payload.length, 3, 3);
  frame.writeUInt16LE(headerCheck(frame), 6);
  frame.set(payload, FRAME_HEADER_BYTES);
  frame.writeUInt32LE(crc32(frame.subarray(0, end)), end);
  return frame;
}
