#include "core/sampling/schedule.hpp"

#include <algorithm>

namespace jobgauge {
namespace {

constexpr Nanos kBurst = 100 * kMillisecond;

}  // namespace

Schedule::Schedule(Nanos epoch, Nanos interval, Nanos now)
    : interval_(interval),
      deadline_(epoch + ((now - epoch) / interval + 1) * interval),
      allowance_(std::max(interval, kMillisecond) / 100 * 7),
      credit_(kBurst),
      last_read_(now) {}

void Schedule::served(Nanos began, Nanos ended, Nanos cost) {
  ++counts_.ticks;
  lateness_.add(began - deadline_);
  rest_ = 0;
  read_at(began);

  const std::int64_t overtaken = (ended - deadline_) / interval_;
  credit_ = std::min(credit_ + (overtaken + 1) * allowance_ - cost, kBurst);
  const std::int64_t repaying = credit_ < 0 ? (allowance_ - 1 - credit_) / allowance_ : 0;
  credit_ += repaying * allowance_;

  counts_.throttled += repaying;
  counts_.missed += overtaken + repaying;
  deadline_ += (1 + overtaken + repaying) * interval_;
}

void Schedule::paced(Nanos began, const Pace& pace, Nanos next) {
  ++counts_.ticks;
  read_at(began);
  left_out_ += pace.stretch - 1;
  const auto whole = static_cast<std::int64_t>(left_out_);
  left_out_ -= static_cast<double>(whole);
  counts_.throttled += whole;
  counts_.missed += whole + std::max<Nanos>(began - deadline_, 0) / interval_;
  interval_ = pace.interval;
  deadline_ = next;
}

void Schedule::rest_until(Nanos time) {
  rest_ = std::max<Nanos>(time - deadline_, 0) / interval_ * interval_;
  deadline_ += rest_;
  counts_.rested += rest_;
  credit_ = std::min(credit_ + rest_ / interval_ * allowance_, kBurst);
}

bool Schedule::end_rest(Nanos now) {
  const Nanos left = std::clamp<Nanos>((deadline_ - now) / interval_ * interval_, 0, rest_);
  rest_ = 0;
  deadline_ -= left;
  counts_.rested -= left;
  return left > 0;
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
