#pragma once

#include <algorithm>

#include "core/units.hpp"

namespace jobgauge {

// Rings when memory passes 90% of its limit, and again at every 2% after that. It is set again only
// below 85%, so that memory hovering about one level does not ring on every tick.
class NearLimitLatch {
 public:
  // Returns whether it rings.
  bool check(Bytes used, Bytes limit) {
    if (used < limit / 20 * 17) rang_at_ = 0;
    if (used <= std::max(limit / 20 * 18, rang_at_ + limit / 50)) return false;
    rang_at_ = used;
    return true;
  }

  [[nodiscard]] bool near_limit() const { return rang_at_ > 0; }

 private:
  Bytes rang_at_ = 0;
};

}  // namespace jobgauge
