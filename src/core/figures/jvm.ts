import { formatBytes } from "../../base/units.js";
import { figure } from "./figure.js";

export const jvm = {
  memory: {
    /** The peak memory of the largest JVM that had no -Xmx, and so took a quarter of the limit as its heap. */
    peakUnsizedJvmBytes: figure({
      fold: "peak",
      from: { cgroupV1: "unsizedJvmBytes", cgroupV2: "unsizedJvmBytes", tree: "unsizedJvmBytes" },
      label: "in a JVM with no -Xmx",
      format: formatBytes,
      // The request mentions it where it matters.
      notableFrom: Infinity,
      column: "peak_unsized_jvm_bytes",
      help: "The most memory that a JVM with no -Xmx has had.",
    }),
  },
};
