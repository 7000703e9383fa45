// cgroup v1 has no file worth reading for these: its blkio counts only devices that have a throttle rule.
// There they come from the processes, as they do for a network file system, which io.stat does not know.
import { formatBytes, GiB } from "../../base/units.js";
import { figure } from "./figure.js";

export const io = {
  io: {
    /** Bytes read from block devices. */
    readBytes: figure({
      fold: "counter",
      from: { cgroupV1: "readBytes", cgroupV2: { file: "io.stat", key: "rbytes" }, tree: "readBytes" },
      label: "read from disk",
      format: formatBytes,
      notableFrom: GiB,
      column: "read_bytes",
      help: "Bytes read from block devices.",
    }),
    /** Bytes written to block devices. */
    writeBytes: figure({
      fold: "counter",
      from: { cgroupV1: "writeBytes", cgroupV2: { file: "io.stat", key: "wbytes" }, tree: "writeBytes" },
      label: "written to disk",
      format: formatBytes,
      notableFrom: GiB,
      column: "write_bytes",
      help: "Bytes written to block devices.",
    }),
  },
};
