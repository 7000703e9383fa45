import { formatSeconds } from "../../base/units.js";
import { figure } from "./figure.js";

export const suspension = {
  /** The part of the wall time for which the job was suspended. A command has it only inside a job. */
  suspendedSeconds: figure({
    fold: "counter",
    from: { cgroupV1: "suspendedSeconds", cgroupV2: "suspendedSeconds", tree: "suspendedSeconds" },
    label: "suspended",
    format: formatSeconds,
    notableFrom: 1,
    column: "suspended_seconds",
    help: "The time for which the job has been suspended.",
  }),
};
