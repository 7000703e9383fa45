#include "core/sampling/adaptive_rate.hpp"

#include <algorithm>
#include <cmath>

namespace jobgauge {
namespace {

constexpr Nanos kNewFor = 2 * kSecond;
// A job stays busy for long enough to sit out its wait for a CPU in the middle of a climb.
constexpr Nanos kBusyFor = 50 * kMillisecond;
constexpr Nanos kRefreshPeriod = 50 * kMillisecond;
// A quiet job has its CPU time read on every 32nd glance, and everything on every 320th. Counting glances and
// not time lets the CPU budget slow these readings too.
constexpr std::int64_t kGlancesPerRefresh = 320;
constexpr std::int64_t kGlancesPerTotals = 32;
constexpr Nanos kLongestTotalsPeriod = 10 * kSecond;

}  // namespace

AdaptiveRate::AdaptiveRate(Nanos born_at, Nanos now, Bytes needed)
    : born_at_(born_at), refreshed_at_(now), totals_at_(now), glances_(now % 1009), floor_(needed) {}

bool AdaptiveRate::is_new(Nanos now) const { return now - born_at_ < kNewFor; }

bool AdaptiveRate::claim_unstretched(Nanos now) {
  if (!is_new(now) || now / kNewInterval == claimed_at_ / kNewInterval) return false;
  claimed_at_ = now;
  return true;
}

Depth AdaptiveRate::choose_depth(Nanos now, double stretch, Nanos cpu) {
  const bool quiet = is_quiet(now);
  const std::int64_t worth = is_witnessed_ ? std::max(std::lround(kGlancesPerWitnessed / stretch), 1L) : 1;
  if (quiet) glances_ += worth;
  // Only a refresh finds the warm files that a quiet job uses, and a short job must not end before one.
  const Nanos period = quiet ? std::max((now - born_at_) / 6, kRefreshPeriod) : kRefreshPeriod;
  const bool is_idle = quiet && cpu - cpu_at_refresh_ < 10 * kMillisecond;
  const bool is_due = !is_idle && now - refreshed_at_ >= Pace{period, is_new(now) ? 1 : stretch}.period();
  if (is_due || (quiet && glances_ % kGlancesPerRefresh < worth)) {
    refreshed_at_ = totals_at_ = now;
    cpu_at_refresh_ = cpu;
    return Depth::kTick;
  }
  const Nanos totals_period = is_new(now) ? kNewInterval / 2 : kLongestTotalsPeriod;
  if (now - totals_at_ < totals_period && (!quiet || glances_ % kGlancesPerTotals >= worth))
    return Depth::kGlance;
  totals_at_ = now;
  return Depth::kGlanceWithTotals;
}

void AdaptiveRate::observe(Nanos now, Bytes needed, bool near_limit, double stretch) {
  // Slower growth than this, from one glance to the next, is followed well enough by glances.
  const bool grew = needed - floor_ > std::max(kMiB, needed / 200);
  if (grew || near_limit) busy_until_ = now + Pace{kBusyFor, std::min(stretch, 10.0)}.period();
  floor_ = now < busy_until_ && !grew ? std::min(floor_, needed) : needed;
}

Pace AdaptiveRate::pace(Nanos now, bool has_trigger, double stretch) const {
  constexpr double kMostStretchWhileNew = static_cast<double>(kNewInterval) / kBusyInterval;
  if (now < busy_until_)
    return {kBusyInterval, is_new(now) ? std::min(stretch, kMostStretchWhileNew) : stretch};
  if (is_new(now)) return {kNewInterval, 1};
  // The glances that a witness saves are the first that the budget would have taken.
  if (has_trigger && is_witnessed_)
    return {kGlancesPerWitnessed * kTriggeredInterval, std::max(stretch / kGlancesPerWitnessed, 1.0)};
  return {has_trigger ? kTriggeredInterval : kQuietInterval, stretch};
}

}  // namespace jobgauge
