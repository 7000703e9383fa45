#pragma once

#include "core/sampling/pace.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// How closely one of many jobs is watched, from how it behaves. It reads no clock.
//
//   growing, or near its limit   every millisecond
//   in its first two seconds     every 10 ms with the watermark, whatever the budget: it may soon be gone
//   otherwise                    a glance every 60 ms and at the `HostGrowthTrigger`'s call, or with none
//   every 20 ms
class AdaptiveRate {
 public:
  static constexpr Nanos kBusyInterval = kMillisecond;
  static constexpr Nanos kNewInterval = 10 * kMillisecond;
  static constexpr Nanos kQuietInterval = 20 * kMillisecond;
  static constexpr Nanos kCoveredInterval = 60 * kMillisecond;

  AdaptiveRate(Nanos born_at, Nanos now, Bytes needed);

  [[nodiscard]] bool is_new(Nanos now) const;

  [[nodiscard]] bool is_quiet(Nanos now) const { return now >= busy_until_ && !is_new(now); }

  // How deeply to read now. The dearer readings are spaced out by `stretch` too.
  Depth choose_depth(Nanos now, double stretch);

  void observe(Nanos now, Bytes needed, bool near_limit, double stretch);

  [[nodiscard]] Pace pace(Nanos now, bool is_covered, double stretch) const;

 private:
  Nanos born_at_;
  Nanos refreshed_at_;
  Nanos totals_at_;
  // It starts anywhere, so that jobs that were found together do not all have their dear readings in one
  // sweep.
  std::int64_t glances_;
  Nanos busy_until_ = 0;
  // Growth is measured from here.
  Bytes floor_;
};

}  // namespace jobgauge
