#pragma once

#include "core/source.hpp"

namespace jobgauge {

// How closely one of many jobs is watched, from how it behaves. It reads no clock.
//
//   growing, or near its limit   every millisecond
//   in its first two seconds     every 10 ms with the watermark, whatever the budget: it may soon be gone
//   otherwise                    a glance every 25 ms, which is sooner than a large spike can be over
class Attention {
 public:
  static constexpr Nanos kBusyInterval = kMillisecond;
  static constexpr Nanos kNewInterval = 10 * kMillisecond;
  static constexpr Nanos kQuietInterval = 25 * kMillisecond;

  struct Pace {
    Nanos interval;
    double stretch;
  };

  Attention(Nanos born_at, Nanos now, Bytes needed);

  [[nodiscard]] bool is_new(Nanos now) const;

  // How deeply to read now. The dearer readings are spaced out by `stretch` too.
  Depth choose_depth(Nanos now, double stretch);

  // Takes in a reading, and gives the pace until the next.
  Pace observe(Nanos now, Bytes needed, bool near_limit, double stretch);

 private:
  Nanos born_at_;
  Nanos refreshed_at_;
  Nanos totals_at_;
  Nanos busy_until_ = 0;
  // Growth is measured from here.
  Bytes floor_;
};

}  // namespace jobgauge
