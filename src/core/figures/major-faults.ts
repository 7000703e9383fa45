import { formatCount } from "../../base/units.js";
import { figure } from "./figure.js";

export const majorFaults = {
  /** Page faults that read from a disk. */
  majorFaults: figure({
    fold: "counter",
    from: {
      cgroupV1: { file: "memory.stat", line: "total_pgmajfault" },
      cgroupV2: { file: "memory.stat", line: "pgmajfault" },
      tree: "majorFaults",
    },
    label: "major faults",
    format: formatCount,
    notableFrom: 10_000,
    column: "major_faults",
    help: "Page faults that read from a disk.",
  }),
};
