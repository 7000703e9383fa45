#pragma once

#include <algorithm>

#include "core/os/clock.hpp"

namespace jobgauge {

// Keeps a recurring step within a share of one core, beyond a first burst.
class Allowance {
 public:
  // The share is one part in `pause_per_cost`, and `burst` is in CPU time.
  Allowance(int pause_per_cost, Nanos burst) : pause_per_cost_(pause_per_cost), burst_(burst) {}

  [[nodiscard]] bool permits(Nanos now) const { return now >= permits_at_; }

  void set_pause_per_cost(int pause_per_cost) { pause_per_cost_ = pause_per_cost; }

  // A step that had to be taken without permission is not held against later ones.
  void spend(Nanos now, Nanos cost, Nanos longest_pause = kNever) {
    if (!permits(now)) return;
    permits_at_ = std::max(permits_at_, now - pause_per_cost_ * burst_) +
                  std::min(pause_per_cost_ * cost, longest_pause);
  }

 private:
  int pause_per_cost_;
  Nanos burst_;
  Nanos permits_at_ = 0;
};

// Runs a step and returns this thread's CPU time for it, which a busy host does not lengthen.
template <typename Step>
Nanos cost_of(Step step) {
  const Nanos before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  step();
  return read_clock(CLOCK_THREAD_CPUTIME_ID) - before;
}

}  // namespace jobgauge
