#pragma once

#include <algorithm>
#include <utility>

#include "core/os/allowance.hpp"
#include "core/os/clock.hpp"

namespace jobgauge::gpu {

// Says when the next round is due. No driver keeps a peak for an ordinary user, so between rounds there are
// glances at the memory, and one that finds more calls for a round at once.
//
// Rounds take no more than 0.4% of a core, glances 1%, and the rounds that those call for 2%.
class Pace {
 public:
  explicit Pace(Nanos period) : period_(period) {}

  void note_round(Nanos now, Nanos cost) {
    blend(round_cost_, cost);
    if (std::exchange(was_called_for_, false)) early_rounds_.spend(now, cost);
  }

  [[nodiscard]] Nanos pause() const { return spaced(period_, 250 * round_cost_); }

  void wait() const { sleep_for(pause()); }

  // There are more glances while some process is on a GPU.
  template <typename Glance>
  void wait_unless(Glance has_grown, bool is_in_use) {
    const Nanos due_at = monotonic_now() + pause();
    while (!was_called_for_) {
      const Nanos step = spaced(period_ / (is_in_use ? 50 : 10), 100 * glance_cost_);
      const Nanos left = due_at - monotonic_now();
      if (left <= step) return sleep_for(left);
      sleep_for(step);
      if (early_rounds_.permits(monotonic_now()))
        blend(glance_cost_, cost_of([&] { was_called_for_ = has_grown(); }));
    }
  }

 private:
  static void blend(Nanos& mean, Nanos cost) { mean += (cost - mean) / 8; }
  static Nanos spaced(Nanos least, Nanos affordable) {
    return std::max(least, std::min(affordable, 10 * kSecond));
  }

  static void sleep_for(Nanos length) {
    const timespec time = to_timespec(std::max<Nanos>(length, 0));
    nanosleep(&time, nullptr);
  }

  const Nanos period_;
  Nanos round_cost_ = 0;
  Nanos glance_cost_ = 0;
  Allowance early_rounds_{50, 100 * kMillisecond};
  bool was_called_for_ = false;
};

}  // namespace jobgauge::gpu
