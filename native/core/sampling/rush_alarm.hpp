#pragma once

#include "core/units.hpp"

namespace jobgauge {

// Warns early of memory that is rushing at its limit. A job can cross the last tenth of a small limit in 10
// ms, which is too soon for a warning at 90% to reach the disk.
class RushAlarm {
 public:
  // Returns true if memory is past half the limit, and has gained a tenth of it within 100 ms. Each warning
  // comes a tenth higher than the one before, so a job with regular spikes gets few.
  bool check(Bytes used, Bytes limit, Nanos now) {
    const Bytes tenth = limit / 10;
    const bool has_rushed = used - from_ >= tenth;
    const bool is_prompt = now - from_at_ <= 100 * kMillisecond;
    if (has_rushed || !is_prompt || used < from_) {
      from_ = used;
      from_at_ = now;
    }
    if (!has_rushed || !is_prompt || used < limit / 2 || used - warned_at_ < tenth) return false;
    warned_at_ = used;
    return true;
  }

 private:
  Bytes from_ = 0;
  Nanos from_at_ = 0;
  // The memory in use at the latest warning.
  Bytes warned_at_ = 0;
};

}  // namespace jobgauge
