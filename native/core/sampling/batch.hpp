// What a watch hands over.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/program_use.hpp"
#include "core/sampling/sample_buffer.hpp"
#include "core/sampling/schedule.hpp"
#include "core/sampling/segment.hpp"

namespace jobgauge {

// The first OOM kill or, until there is one, a close approach to the limit.
struct Incident {
  // This time and the snapshot's `counted_at` count from the start of the watch.
  Nanos time = 0;
  bool killed = false;
  OomSnapshot snapshot;
};

// All that a watch has gathered since it was last asked.
struct Batch {
  std::vector<Sample> samples;
  std::vector<Segment> segments;
  // The open segment up to the latest reading. Once the watch has ended, it is the last of the closed.
  Segment latest;
  std::optional<Incident> incident;
  bool ended = false;
  Breakdown breakdown;
};

struct Peaks {
  Bytes needed = 0;
  std::optional<Bytes> charged;

  void raise(const Peaks& other) {
    needed = std::max(needed, other.needed);
    charged = std::max(charged, other.charged);
  }
};

struct WatchStatus {
  Nanos started_at = 0;
  TickCounts counts;
  std::int64_t refused_marks = 0;
  bool truncated = false;
};

}  // namespace jobgauge
