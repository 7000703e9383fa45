#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace jobgauge::gpu {

// What a target has done with one GPU. The times and the energy count from the start of its watch.
struct Use {
  std::string uuid;
  std::string name;
  std::optional<Bytes> total_memory;
  // What the target's processes held at the latest round, and the most within the segment.
  std::optional<Bytes> memory;
  std::optional<Bytes> peak_memory;
  Nanos busy = 0;
  // The time for which the driver did not tell how busy the target kept it.
  Nanos untold = 0;
  // The rounds in which it had processes of the target, and those in which it had any others.
  std::int64_t used_rounds = 0;
  std::int64_t shared_rounds = 0;
  std::optional<double> joules;
};

struct Uses {
  // The time for which the node's GPUs were being read.
  Nanos seen = 0;
  std::vector<Use> each;
};

}  // namespace jobgauge::gpu
