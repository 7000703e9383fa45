#include "core/sampling/attention.hpp"

#include <algorithm>

namespace jobgauge {
namespace {

constexpr Nanos kNewFor = 2 * kSecond;
// Long enough to sit out a job's wait for a CPU in the middle of a climb.
constexpr Nanos kBusyFor = 50 * kMillisecond;
constexpr Nanos kRefreshPeriod = 50 * kMillisecond;
constexpr Nanos kQuietRefreshPeriod = 8 * kSecond;
constexpr Nanos kQuietTotalsPeriod = 2 * kSecond;

Nanos stretched(Nanos time, double stretch) {
  return static_cast<Nanos>(static_cast<double>(time) * stretch);
}

}  // namespace

// Jobs that are found together would otherwise all be refreshed in one sweep, and hold it up.
Attention::Attention(Nanos born_at, Nanos now, Bytes needed)
    : born_at_(born_at),
      refreshed_at_(now - now % 1009 * (kQuietRefreshPeriod / 1009)),
      totals_at_(now),
      floor_(needed) {}

bool Attention::is_new(Nanos now) const { return now - born_at_ < kNewFor; }

Depth Attention::choose_depth(Nanos now, double stretch) {
  const bool is_quiet = now >= busy_until_ && !is_new(now);
  if (now - refreshed_at_ >=
      stretched(is_quiet ? kQuietRefreshPeriod : kRefreshPeriod, is_new(now) ? 1 : stretch)) {
    refreshed_at_ = totals_at_ = now;
    return Depth::kTick;
  }
  const Nanos totals_period =
      is_new(now) ? kNewInterval / 2 : stretched(kQuietTotalsPeriod, std::min(stretch, 5.0));
  if (now - totals_at_ < totals_period) return Depth::kGlance;
  totals_at_ = now;
  return Depth::kGlanceWithTotals;
}

Attention::Pace Attention::observe(Nanos now, Bytes needed, bool near_limit, double stretch) {
  // Slower growth than this, from one glance to the next, is followed well enough by glances.
  const bool grew = needed - floor_ > std::max(kMiB, needed / 200);
  if (grew || near_limit) busy_until_ = now + stretched(kBusyFor, std::min(stretch, 10.0));
  const bool is_busy = now < busy_until_;
  floor_ = is_busy && !grew ? std::min(floor_, needed) : needed;

  if (is_new(now)) {
    constexpr double kMostStretch = static_cast<double>(kNewInterval) / kBusyInterval;
    return is_busy ? Pace{kBusyInterval, std::min(stretch, kMostStretch)} : Pace{kNewInterval, 1};
  }
  return {is_busy ? kBusyInterval : kQuietInterval, stretch};
}

}  // namespace jobgauge
