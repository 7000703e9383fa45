// How much file cache a job wants beside its needed memory, and whether it had that.
import { formatBytes, formatCount } from "../../base/units.js";
import { figure } from "./figure.js";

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
