#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "core/os/clock.hpp"
#include "core/sampling/tick_context.hpp"
#include "core/sampling/watch.hpp"

namespace jobgauge {

// A watch that reads its target once in every interval, as far as its `Schedule` can afford.
class FixedRateWatch : public Watch {
 public:
  FixedRateWatch(Target target, Nanos epoch, Nanos interval, std::function<void()> on_event)
      : Watch(std::move(target), epoch, interval, std::move(on_event), std::nullopt) {
    keep_sample();
  }

 protected:
  void tick(Nanos now, TickContext& context) override {
    if (!read(now, Depth::kTick)) return;
    const Nanos ended = monotonic_now();
    Nanos cost = ended - now;
    // A slow tick may only have been preempted. The thread's own clock can tell, but is a system call.
    if (cost > schedule_.allowance()) {
      const Nanos billed = std::exchange(context.cpu_mark, read_clock(CLOCK_THREAD_CPUTIME_ID));
      cost = std::min(cost, context.cpu_mark - billed);
    }
    schedule_.served(now, ended, cost);
  }

 private:
  // A batch costs as much as many ticks, so it waits for what a report would miss if this process were
  // killed.
  [[nodiscard]] Urgency urgency_of_samples(Nanos now) const final {
    const auto has_risen = [](Bytes from, Bytes to) { return to - from > from / 500; };
    const Peaks peaks = log_.open_peaks();
    const bool is_due = has_risen(taken_.peaks.needed, peaks.needed) ||
                        has_risen(taken_.peaks.charged.value_or(0), peaks.charged.value_or(0)) ||
                        taken_.was_near_limit || samples_.size() >= samples_.capacity() / 4 ||
                        now - taken_.time >= (now - log_.started_at()) / 10;
    return is_due ? Urgency::kAtOnce : Urgency::kNone;
  }

  void keep_sample() final {
    if (const auto& spike = log_.unseen_spike()) samples_.add(*spike);
    samples_.add(log_.latest_sample());
  }
};

}  // namespace jobgauge
