import { formatBytes } from "../../base/units.js";
import { figure } from "./figure.js";

export const others = {
  memory: {
    /** The most needed memory that the job held beside the command. It is null unless that was told apart. */
    peakOthersBytes: figure({
      fold: "peak",
      from: { cgroupV1: "othersBytes", cgroupV2: "othersBytes" },
      label: "held by the rest of the job",
      format: formatBytes,
      // The request mentions it where it matters.
      notableFrom: Infinity,
      column: "peak_others_bytes",
      help: "The most needed memory that the job has held beside the measured command.",
    }),
  },
};
