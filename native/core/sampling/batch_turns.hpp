#pragma once

#include <cstdint>
#include <vector>

#include "core/sampling/adaptive_watch.hpp"

namespace jobgauge {

// Chooses whose batches are taken now, when taking them all would cost too much.
class BatchTurns {
 public:
  // `watches` is an ordered map by id. Those that are urgent are all chosen, and at most so many of the
  // others. Each call starts after the last new peak that was chosen, so that no watch waits for ever.
  template <typename Watches, typename UrgencyOf>
  std::vector<std::uint32_t> choose(Watches& watches, UrgencyOf urgency_of, std::int64_t most_peaks,
                                    std::int64_t most_routine) {
    std::vector<std::uint32_t> chosen;
    auto next = watches.upper_bound(last_peak_);
    for (size_t count = 0; count < watches.size(); ++count, ++next) {
      if (next == watches.end()) next = watches.begin();
      const Urgency urgency = urgency_of(next->second);
      const bool has_peak = urgency == Urgency::kNewPeak && most_peaks-- > 0;
      if (has_peak) last_peak_ = next->first;
      if (has_peak || urgency == Urgency::kAtOnce || (urgency == Urgency::kRoutine && most_routine-- > 0))
        chosen.push_back(next->first);
    }
    return chosen;
  }

 private:
  std::uint32_t last_peak_ = 0;
};

}  // namespace jobgauge
