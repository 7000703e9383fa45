#include "core/energy/meter.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "core/os/clock.hpp"
#include "core/os/error.hpp"
#include "core/os/thread.hpp"

namespace jobgauge::energy {

Meter::Meter(const std::vector<CounterSpec>& counters)
    : stop_(eventfd(0, EFD_CLOEXEC)), read_at_(monotonic_now()) {
  if (!stop_) throw_errno("cannot start the energy meter");
  for (const CounterSpec& counter : counters) {
    counters_.emplace_back(counter, read_at_);
    totals_.at(static_cast<size_t>(counter.kind)).emplace();
  }
  thread_ = start_thread("jobgauge-energy", [this] { run(); });
}

Meter::~Meter() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

Meter::Totals Meter::totals(bool read_now) {
  const std::lock_guard lock(mutex_);
  if (read_now) read_all();
  return totals_;
}

Meter::Totals Meter::add_weight(std::int64_t change) {
  const std::lock_guard lock(mutex_);
  read_all();
  weight_ += change;
  return totals_;
}

void Meter::run() {
  constexpr int kPeriodMs = 1000;
  for (pollfd stop{stop_.get(), POLLIN}; poll(&stop, 1, kPeriodMs) <= 0;) totals(true);
}

void Meter::read_all() {
  const Nanos before = std::exchange(read_at_, monotonic_now());
  std::array<Usage, kKindNames.size()> draws{};
  for (Counter& counter : counters_) {
    auto& draw = draws.at(static_cast<size_t>(counter.kind()));
    const auto joules = counter.advance(read_at_);
    draw.joules += joules.value_or(0);
    if (!joules) draw.missed = read_at_ - before;
  }
  for (size_t kind = 0; kind < draws.size(); ++kind) {
    auto& total = totals_[kind];
    if (!total) continue;
    total->joules += draws[kind].joules / static_cast<double>(std::max<std::int64_t>(weight_, 1));
    total->node_joules += draws[kind].joules;
    total->missed += draws[kind].missed;
  }
}

}  // namespace jobgauge::energy
