#pragma once

#include <algorithm>

#include "core/units.hpp"

namespace jobgauge::proc {

// Says how long a `FileLookout` pauses between two looks, on average.
//
// The looks take 0.1% of a core. For their first 150 ms of CPU time they take 2%, while the search is on
// trial or is promising. Many lookouts together take about 1%.
class LookoutPace {
 public:
  static constexpr Nanos kLongestTurn = 60 * kSecond;

  // `cost` is the CPU time of the latest look, and `lookouts` is how many are watching.
  Nanos pause_after(Nanos cost, bool is_promising, int lookouts) {
    const bool is_eager = eager_cost_ < kMostEagerCost && (is_promising || eager_looks_ < kLooksOnTrial);
    if (is_eager) {
      eager_cost_ += cost;
      ++eager_looks_;
    }
    const Nanos pause = std::min(cost * std::max(is_eager ? 50 : 1000, 100 * (lookouts - 2)), kLongestPause);
    // One look at thousands of processes is too dear even for that pause.
    return std::max(pause, std::min(cost * (is_eager ? 50 : 200), kLongestTurn));
  }

 private:
  static constexpr Nanos kLongestPause = 5 * kSecond;
  static constexpr Nanos kMostEagerCost = 150 * kMillisecond;
  // A search needs as many looks to show promise in a large process as in a small one, where they are cheap.
  static constexpr int kLooksOnTrial = 50;

  Nanos eager_cost_ = 0;
  int eager_looks_ = 0;
};

}  // namespace jobgauge::proc
