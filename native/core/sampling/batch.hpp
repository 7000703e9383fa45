// What a watch hands over.
#pragma once

#include <optional>
#include <vector>

#include "core/sampling/recent_peak.hpp"
#include "core/sampling/sample_buffer.hpp"
#include "core/sampling/schedule.hpp"
#include "core/sampling/segment.hpp"

namespace jobgauge {

// The first OOM kill or, until there is one, a close approach to the limit.
struct Incident {
  // Since the watch began, and so is the snapshot's `counted_at`.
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
};

// How soon a batch should be taken, from the least pressing to the most.
enum class News { kNone, kRoutine, kPeak, kUrgent };

struct Peaks {
  Bytes needed = 0;
  std::optional<Bytes> charged;

  void raise(const Peaks& other) {
    needed = std::max(needed, other.needed);
    charged = std::max(charged, other.charged);
  }
};

// A target as it stands, for those who poll.
struct Gauges {
  // Its totals are since the watch began.
  Reading reading;
  energy::Usages energy;
  Peaks peaks;
  Bytes peak_heap = 0;
  RecentPeak::Value recent;
  TickCounts counts;
};

struct WatchStatus {
  Nanos started_at = 0;
  TickCounts counts;
  std::int64_t merged_samples = 0;
  std::int64_t refused_marks = 0;
  bool truncated = false;
  bool target_gone = false;
};

}  // namespace jobgauge
