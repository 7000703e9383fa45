#pragma once

#include <algorithm>

#include "core/units.hpp"

namespace jobgauge {

// Says when to warn that memory is near its limit: when it passes 90%, and again at every 2% after that. The
// latch resets only below 85%, so that memory hovering about one level does not warn on every tick.
class NearLimitLatch {
 public:
  // Returns whether to warn now.
  bool check(Bytes used, Bytes limit) {
    if (used < limit / 20 * 17) warned_at_ = 0;
    if (used <= std::max(limit / 20 * 18, warned_at_ + limit / 50)) return false;
    warned_at_ = used;
    return true;
  }

  [[nodiscard]] bool near_limit() const { return warned_at_ > 0; }

 private:
  // The memory in use at the latest warning, or 0 if the latch has reset.
  Bytes warned_at_ = 0;
};

}  // namespace jobgauge
