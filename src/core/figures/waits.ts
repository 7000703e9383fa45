// Why a job was slow. Pressure stalls are the time in which any of a cgroup's threads waited. Where a cgroup has no
// such file, its processes give the first two, and `memoryWaitOf` works out the third.
import { formatSeconds } from "../../base/units.js";
import { type CgroupSource, figure } from "./figure.js";

function stalls(resource: string): CgroupSource {
  return { file: `${resource}.pressure`, line: "some", key: "total", scale: 1e-6 };
}

// The findings mention each of these where it matters.
const time = { fold: "counter", format: formatSeconds, notableFrom: Infinity } as const;

export const waits = {
  waits: {
    /** Time in which some thread was ready to run, and had no CPU. */
    cpuSeconds: figure({
      ...time,
      from: { cgroupV1: "cpuWaitSeconds", cgroupV2: stalls("cpu"), tree: "cpuWaitSeconds" },
      label: "waiting for a CPU",
      column: "cpu_wait_seconds",
      help: "Time in which some thread of the job was ready to run, and had no CPU.",
    }),
    /** Time in which some thread waited for a disk or a file server. */
    ioSeconds: figure({
      ...time,
      from: { cgroupV1: "ioWaitSeconds", cgroupV2: stalls("io"), tree: "ioWaitSeconds" },
      label: "waiting for I/O",
      column: "io_wait_seconds",
      help: "Time in which some thread of the job waited for I/O.",
    }),
    /** Time in which some thread waited for memory to be freed, or for pages to be read back. */
    memorySeconds: figure({
      ...time,
      from: { cgroupV2: stalls("memory") },
      label: "waiting for memory",
      column: "memory_wait_seconds",
      help: "Time in which some thread of the job waited for memory.",
    }),
    /** Time for which a CPU quota held the job back, added up over the CPUs. */
    throttledSeconds: figure({
      ...time,
      from: {
        cgroupV1: { file: "cpu.stat", line: "throttled_time", scale: 1e-9 },
        cgroupV2: { file: "cpu.stat", line: "throttled_usec", scale: 1e-6 },
      },
      label: "throttled",
      column: "throttled_seconds",
      help: "Time for which a CPU quota held the job back.",
    }),
  },
};
