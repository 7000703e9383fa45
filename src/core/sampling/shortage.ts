// What the figures of a run or a phase say about its being short of memory.
import type { Figures } from "./summary.js";

export const PAGE_BYTES = 4096;

export function isAtLimit({ memory }: Pick<Figures, "memory">): boolean {
  return (memory.peakChargedBytes ?? 0) + (memory.peakOthersBytes ?? 0) >= 0.9 * (memory.limitBytes ?? Infinity);
}

/** Without pressure stalls, the wait for memory is the part of the wait for I/O that read back what a limit pushed out. */
export function memoryWaitFromIo({ memory, io, waits: { ioSeconds } }: Figures): number | null {
  if (memory.refaultedPages === null || io.readBytes === null || ioSeconds === null) return null;
  const movedBytes = io.readBytes + (io.writeBytes ?? 0);
  // The kernel also counts pages that were pushed out while another job had them.
  if (!isAtLimit({ memory }) || movedBytes === 0) return 0;
  return ioSeconds * Math.min((memory.refaultedPages * PAGE_BYTES) / movedBytes, 1);
}
