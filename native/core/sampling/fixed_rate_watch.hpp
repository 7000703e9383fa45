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
  void keep_sample() final {
    if (const auto& spike = log_.unseen_spike()) samples_.add(*spike);
    samples_.add(log_.latest_sample());
  }
};

}  // namespace jobgauge
