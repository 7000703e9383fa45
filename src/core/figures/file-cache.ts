// How much file cache a job wants beside its needed memory, and whether it had that.
import { formatBytes, formatCount } from "../../base/units.js";
import type { Figures } from "../sampling/summary.js";
import { figure } from "./figure.js";

export const PAGE_BYTES = 4096;

export function isAtLimit({ memory }: Pick<Figures, "memory">): boolean {
  return (memory.peakChargedBytes ?? 0) + (memory.peakOthersBytes ?? 0) >= 0.9 * (memory.limitBytes ?? Infinity);
}

export const fileCache = {
  memory: {
    /** The peak of the file pages that the job kept using: those it mapped, and those it read again and again. */
    peakWorkingFileBytes: figure({
      fold: "peak",
      from: { cgroupV1: "workingFileBytes", cgroupV2: "workingFileBytes", tree: "workingFileBytes" },
      label: "working files",
      format: formatBytes,
      // The request mentions them where they matter.
      notableFrom: Infinity,
      column: "peak_working_file_bytes",
      help: "The most file pages that the job has had mapped, or has read again and again.",
    }),
    /** File pages that were dropped for want of room, and were read back later. */
    refaultedPages: figure({
      fold: "counter",
      from: {
        cgroupV1: { file: "memory.stat", line: "total_workingset_refault_file" },
        cgroupV2: { file: "memory.stat", line: "workingset_refault_file" },
      },
      label: "pages read back",
      format: formatCount,
      notableFrom: Infinity,
      column: "refaulted_pages",
      help: "File pages that were dropped for want of room, and were read back.",
    }),
  },
};
