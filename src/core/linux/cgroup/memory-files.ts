import type { CgroupHost } from "./host.js";

/** The memory controller's files that mean the same in both versions. native/core/cgroup/version.hpp is their twin. */
export const MEMORY_FILES = {
  1: {
    usage: "memory.usage_in_bytes",
    watermark: "memory.max_usage_in_bytes",
    limit: "memory.limit_in_bytes",
    oomEvents: "memory.oom_control",
  },
  2: { usage: "memory.current", watermark: "memory.peak", limit: "memory.max", oomEvents: "memory.events" },
} as const;

/** Gives the version of cgroups that counts memory on this host, or 2 if none does. */
export function memoryVersion(host: CgroupHost): 1 | 2 {
  return host.memory?.version ?? 2;
}
