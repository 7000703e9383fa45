#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "core/units.hpp"

namespace jobgauge::energy {

enum class Kind : size_t { kPmCounters, kRapl, kNvidia };
constexpr std::array<const char*, 3> kKindNames{"pm_counters", "rapl", "nvidia"};

// What one kind of counter has shown since some start.
struct Usage {
  // The target's part, and the whole node's.
  double joules = 0;
  double node_joules = 0;
  // For how long some counter of this kind was not heard from. What it would have shown is not guessed.
  Nanos missed = 0;
};

// The usages are indexed by `Kind`. A kind that the host lacks is absent.
using Usages = std::array<std::optional<Usage>, kKindNames.size()>;

}  // namespace jobgauge::energy
