#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace jobgauge {

// What the processes of one name, or of one rank, have used.
struct ProgramUse {
  std::string name;
  std::int64_t processes = 0;
  Bytes peak_needed = 0;
  // What it held when the whole target was at its peak.
  Bytes at_peak = 0;
  // The same for the peak since the last batch.
  Bytes recent = 0;
  // The time for which any of its processes was alive.
  Nanos wall = 0;
  Nanos cpu = 0;
  Bytes read = 0;
  Bytes written = 0;
};

struct RankUse {
  // The step is -1 for a task that mpirun started.
  std::int64_t step = -1;
  std::int64_t rank = 0;
  // It has the name of its busiest process, and no I/O.
  ProgramUse use;
};

// A target's use by program and by rank, in no order.
struct Breakdown {
  std::vector<ProgramUse> programs;
  std::vector<RankUse> ranks;
};

}  // namespace jobgauge
