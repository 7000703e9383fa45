#pragma once

#include <optional>

#include "core/energy/usage.hpp"
#include "core/gpu/use.hpp"
#include "core/marks/mark.hpp"
#include "core/sampling/channels.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// The stretch of time between two marks. The reading at a mark belongs to the segments on both sides.
struct Segment {
  // The time since the watch began.
  Nanos end = 0;
  Bytes start_needed = 0;
  Bytes peak_needed = 0;
  // The true peak lies between these two. They are equal when it is exact, and the upper is absent where
  // the kernel has no watermark.
  std::optional<Bytes> peak_charged;
  std::optional<Bytes> charged_at_most;
  Bytes peak_overhead = 0;
  Bytes limit = kUnlimited;
  Bytes oom_limit = kUnlimited;
  // The totals and the energy count from the start of the watch to the end of the segment.
  Totals totals;
  energy::Usages energy;
  // Counters count from the start of the watch, and peaks are those of this segment.
  ChannelValues channels;
  std::optional<gpu::Uses> gpus;
  // The last segment is ended by no mark.
  std::optional<Mark> ended_by;
};

}  // namespace jobgauge
