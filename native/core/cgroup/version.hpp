#pragma once

namespace jobgauge::cgroup {

enum class Version { kV1, kV2 };

// The memory controller's files that mean the same in both versions.
struct FileNames {
  const char* usage;
  const char* watermark;
  const char* limit;
  const char* oom_events;
};

constexpr FileNames file_names(Version version) {
  if (version == Version::kV2) return {"memory.current", "memory.peak", "memory.max", "memory.events"};
  return {"memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.limit_in_bytes",
          "memory.oom_control"};
}

}  // namespace jobgauge::cgroup
