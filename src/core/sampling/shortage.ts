// What the figures of a run or a phase say about its being short of memory.
import type { Figures } from "./summary.js";

export const PAGE_BYTES = 4096;

export function isAtLimit({ memory }: Pick<Figures, "memory">): boolean {
  return (memory.peakChargedBytes ?? 0) + (memory.peakOthersBytes ?? 0) >= 0.9 * (memory.limitBytes ?? Infinity);
}

/**
 * The wait for memory is at least the part of the wait for I/O that read back what a limit pushed out. A pressure stall
 * has only the pages that had been used twice before they were pushed out.
 */
export function memoryWaitOf({ memory, io, waits: { ioSeconds, memorySeconds } }: Figures): number | null {
  if (memory.refaultedPages === null || io.readBytes === null || ioSeconds === null) return memorySeconds;
  const movedBytes = io.readBytes + (io.writeBytes ?? 0);
  // The kernel also counts pages that were pushed out while another job had them.
  if (!isAtLimit({ memory }) || movedBytes === 0) return memorySeconds ?? 0;
  return Math.max(memorySeconds ?? 0, ioSeconds * Math.min((memory.refaultedPages * PAGE_BYTES) / movedBytes, 1));
}
