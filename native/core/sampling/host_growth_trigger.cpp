#include "core/sampling/host_growth_trigger.hpp"

#include <algorithm>

#include "core/sampling/pace.hpp"

namespace jobgauge {
namespace {

constexpr Nanos kAlertInterval = 8 * kMillisecond;
constexpr Nanos kRestingInterval = 60 * kMillisecond;

std::optional<Bytes> parse_needed(std::string_view meminfo) {
  const auto size_of = [&](std::string_view key) {
    const size_t start = meminfo.find(key);
    if (start == std::string_view::npos) return Bytes{0};
    return std::min(parse_number(meminfo.substr(start + key.size())).value_or(0), Bytes{1} << 42) * kKiB;
  };
  return size_of("\nAnonPages:") + size_of("\nShmem:");
}

}  // namespace

void HostGrowthTrigger::stay_alert(Nanos now, Nanos until) {
  if (now > alert_until_) deadline_ = std::min(deadline_, now + kAlertInterval);
  alert_until_ = std::max(alert_until_, until + kRestingInterval);
}

bool HostGrowthTrigger::look(Nanos now, double stretch) {
  constexpr Bytes kAlarming = 24 * kMiB;
  constexpr int kAlertsAtOnce = 3;
  if (now < deadline()) return false;
  // The trigger is the cheapest part of sampling and the most telling, so it is the last to be slowed.
  const Nanos when_alert = Pace{kAlertInterval, std::max(stretch / 8, 1.0)}.period();
  deadline_ = now + (now <= alert_until_ ? when_alert : std::max(when_alert, kRestingInterval));

  const Bytes needed = meminfo_.read(parse_needed).value_or(0);
  expected_ = std::min(expected_, needed);
  if (needed - expected_ < kAlarming || now < affordable_at_) return false;
  const Nanos price = Pace{50 * kMillisecond, stretch}.period();
  affordable_at_ = std::max(affordable_at_, now - (kAlertsAtOnce - 1) * price) + price;
  expected_ = needed;
  return true;
}

}  // namespace jobgauge
