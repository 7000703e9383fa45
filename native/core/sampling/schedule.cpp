#include "core/sampling/schedule.hpp"

#include <algorithm>

namespace jobgauge {
namespace {

constexpr Nanos kBurst = 100 * kMillisecond;

Nanos allowance_for(Nanos interval) { return std::max(interval / 10, 100 * kMicrosecond); }

}  // namespace

Schedule::Schedule(Nanos epoch, Nanos interval, Nanos now)
    : epoch_(epoch),
      interval_(interval),
      next_interval_(interval),
      deadline_(epoch + ((now - epoch) / interval + 1) * interval),
      allowance_(allowance_for(interval)),
      credit_(kBurst),
      last_read_(now) {}

void Schedule::set_pace(Nanos interval, double stretch) {
  next_interval_ = interval;
  stretch_ = stretch;
}

void Schedule::served(Nanos began, Nanos ended, Nanos cost) {
  ++counts_.ticks;
  lateness_.add(began - deadline_);
  read_at(began);

  const std::int64_t overtaken = (ended - deadline_) / interval_;
  credit_ = std::min(credit_ + (overtaken + 1) * allowance_ - cost, kBurst);
  interval_ = next_interval_;
  allowance_ = allowance_for(interval_);
  owed_ += stretch_ - 1;
  const auto thinned = static_cast<std::int64_t>(owed_);
  owed_ -= static_cast<double>(thinned);
  const std::int64_t left_out = std::max(credit_ < 0 ? (allowance_ - 1 - credit_) / allowance_ : 0, thinned);
  credit_ += left_out * allowance_;

  counts_.throttled += left_out;
  counts_.missed += overtaken + left_out;
  deadline_ = epoch_ + ((ended - epoch_) / interval_ + 1 + left_out) * interval_;
}

void Schedule::read_at(Nanos time) {
  counts_.longest_gap = std::max(counts_.longest_gap, time - last_read_);
  last_read_ = std::max(last_read_, time);
}

TickCounts Schedule::counts() const {
  TickCounts counts = counts_;
  counts.lateness_p50 = lateness_.quantile(0.5);
  counts.lateness_p99 = lateness_.quantile(0.99);
  return counts;
}

}  // namespace jobgauge
