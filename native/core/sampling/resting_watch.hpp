#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "core/sampling/fixed_rate_watch.hpp"

namespace jobgauge {

// A watch that reads its target in every interval while memory moves. Once that has been still for a while,
// it rests between readings, for as long as the log's `SpikeWitness` can answer for each rest. Most
// rests end in a glance at usage, the watermark, CPU time and whether a process has come or gone.
class RestingWatch final : public FixedRateWatch {
 public:
  // `wake` has the sampler serve this watch before its deadline. Any thread may call it.
  RestingWatch(Target target, Nanos epoch, Nanos interval, std::function<void()> on_event,
               std::function<void()> wake)
      : FixedRateWatch(std::move(target), epoch, interval, std::move(on_event)), wake_(std::move(wake)) {}

 private:
  static constexpr Nanos kStillFor = 150 * kMillisecond;
  // A program of 200 ms must be found early in its life, and then be looked at again.
  static constexpr Nanos kLongestRest = 100 * kMillisecond;
  static constexpr Nanos kRestAfterChange = 50 * kMillisecond;
  static constexpr Nanos kShortestRest = 4 * kMillisecond;
  // A job must be seen on its way to a limit, or the post-mortem would be lost, and on v1 the kill itself.
  static constexpr Bytes kHeadroomPerMillisecond = 10 * kMiB;

  void tick(Nanos now, TickContext& context) override {
    const bool is_unchanged = rest_ > 0 && log_.is_at_rest(now) && log_.has_witness_no_news();
    if (is_unchanged && !is_reading_due(now)) return rest_on(now);
    rest_ = 0;
    FixedRateWatch::tick(now, context);
    if (log_.has_ended()) return;
    const Reading& reading = log_.reading();
    const Bytes usage = reading.charged.value_or(0);
    if (std::abs(usage - level_) > std::max(kMiB, reading.needed / 200) || log_.unseen_spike()) {
      level_ = usage;
      moved_at_ = now;
    }
    if (now - moved_at_ < kStillFor) return;
    // A slow drift is no movement.
    level_ = usage;
    const Nanos longest = is_unchanged ? kLongestRest : kRestAfterChange;
    const Nanos rest =
        std::min(reading.headroom / kHeadroomPerMillisecond, longest / kMillisecond) * kMillisecond;
    if (rest < kShortestRest || !log_.call_witness(now)) return;
    rest_ = rest;
    schedule_.rest_until(now + rest_);
  }

  // Only a reading finds a spike that has passed beneath the watermark.
  [[nodiscard]] bool is_reading_due(Nanos now) const {
    return now - log_.read_at() >= (log_.has_room_below_watermark() ? 190 : 740) * kMillisecond;
  }

  void rest_on(Nanos now) {
    samples_.add(log_.sample_at_rest(now));
    schedule_.served(now, now, 0);
    schedule_.rest_until(now + rest_);
  }

  // A new phase has no peak yet, and its first moments are the likeliest to have one.
  void on_mark(Nanos now) override {
    moved_at_ = now;
    rest_ = 0;
    if (schedule_.end_rest(now)) wake_();
  }

  std::function<void()> wake_;
  // The length of each rest, or 0 while it is not resting.
  Nanos rest_ = 0;
  Bytes level_ = 0;
  Nanos moved_at_ = log_.read_at();
};

}  // namespace jobgauge
