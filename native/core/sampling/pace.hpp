#pragma once

#include <algorithm>
#include <array>

#include "core/units.hpp"

namespace jobgauge {

struct Pace {
  // The interval that the target calls for, and how many times longer the budget makes that.
  Nanos interval;
  double stretch;

  [[nodiscard]] Nanos period() const { return static_cast<Nanos>(static_cast<double>(interval) * stretch); }
};

// Gives targets of about the same pace the same deadline, so that they share a wake-up at any stretch.
class Sweeps {
 public:
  Nanos next(Nanos now, const Pace& pace) {
    const Nanos period = pace.period();
    Nanos* soonest = deadlines_.data();
    for (Nanos& deadline : deadlines_) {
      if (deadline > now + period / 2 && deadline <= now + period) return deadline;
      if (deadline < *soonest) soonest = &deadline;
    }
    // This counts from when the sweep was due. From now, each sweep would be later by the time that waking
    // takes.
    return *soonest = std::max(due_at_ + period, now + period / 2 + 1);
  }

  // Notes that a wake-up for this deadline has begun.
  void begin(Nanos due_at) { due_at_ = due_at; }

 private:
  std::array<Nanos, 6> deadlines_{};
  Nanos due_at_ = 0;
};

}  // namespace jobgauge
