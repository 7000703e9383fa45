// What the figures of a run or a phase say about its being short of memory.
import type { Figures } from "./summary.js";

export const PAGE_BYTES = 4096;
/** Few disks give one job more than this. */
const FASTEST_BYTES_PER_SECOND = 2e9;

export function isAtLimit({ memory }: Pick<Figures, "memory">): boolean {
  return (memory.peakChargedBytes ?? 0) + (memory.peakOthersBytes ?? 0) >= 0.9 * (memory.limitBytes ?? Infinity);
}

/** Without pressure stalls, the wait for memory is the part of the wait for I/O that read back what a limit pushed out. */
export function memoryWaitFromIo({ memory, io, cpu, waits, wallSeconds }: Figures): number | null {
  const { ioSeconds } = waits;
  if (memory.refaultedPages === null || io.readBytes === null || ioSeconds === null) return null;
  const movedBytes = io.readBytes + (io.writeBytes ?? 0);
  // The kernel also counts pages that were pushed out while another job had them.
  if (!isAtLimit({ memory }) || movedBytes === 0) return 0;
  const readBackBytes = Math.min(memory.refaultedPages * PAGE_BYTES, movedBytes);
  // A brief read is over before a look from the job's own CPU can find it. It still leaves that CPU idle.
  const busySeconds = (cpu.userSeconds ?? Infinity) + (cpu.systemSeconds ?? 0) + (waits.cpuSeconds ?? 0);
  const leastSeconds = Math.min(wallSeconds - busySeconds, readBackBytes / FASTEST_BYTES_PER_SECOND);
  return Math.max((ioSeconds * readBackBytes) / movedBytes, leastSeconds);
}
