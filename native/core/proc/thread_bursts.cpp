#include "core/proc/thread_bursts.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace jobgauge::proc {

bool ThreadBursts::is_due(Bytes heap) const {
  return std::abs(heap - heap_) > std::max(heap_ / 50, 4 * kMiB);
}

void ThreadBursts::look(Bytes heap, const std::vector<Counts>& threads) {
  const Bytes change = heap - std::exchange(heap_, heap);
  auto before = std::exchange(threads_, {});
  const auto faults_of = [&](const Counts& each) {
    return std::max<std::int64_t>(each.faults - before[each.id].counts.faults, 0);
  };
  std::int64_t faults = 0;
  int busy = 0;
  for (const Counts& each : threads) {
    faults += faults_of(each);
    busy += each.is_ready || each.cpu > before[each.id].counts.cpu ? 1 : 0;
  }
  // What one thread does while the others wait for it will be the same in every run.
  const bool is_shared_out = change > 0 && busy >= 2 && faults > 0;
  floor_ = std::min(floor_ + (is_shared_out ? 0 : std::max<Bytes>(change, 0)), heap);

  if (change > 0) falls_.add(std::exchange(fall_, 0));
  fall_ += std::max<Bytes>(-change, 0);

  all_bursts_ = 0;
  bursts_ = {};
  for (const Counts& each : threads) {
    Thread& thread = threads_[each.id] = before[each.id];
    thread.counts = each;
    if (change < 0) thread.burst = 0;
    if (is_shared_out) thread.burst += share_of(change, faults_of(each), faults);
    thread.largest_burst = std::max(thread.largest_burst, thread.burst);
    all_bursts_ += thread.largest_burst;
    bursts_.add(thread.largest_burst);
  }
}

Bytes ThreadBursts::shortfall(Bytes heap) const {
  return std::clamp<Bytes>(floor_ + all_bursts_ - heap, 0, std::min(bursts_.second, falls_.second));
}

}  // namespace jobgauge::proc
