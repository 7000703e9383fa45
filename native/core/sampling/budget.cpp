#include "core/sampling/budget.hpp"

#include <algorithm>
#include <cmath>

namespace jobgauge {

Budget::Budget(double share, Nanos now)
    : share_(share), began_at_(now), settled_at_(now), credit_seconds_(share) {}

void Budget::settle(Nanos now, Nanos used, Nanos stretchable) {
  constexpr double kWindowSeconds = 10;
  constexpr double kReserveSeconds = 150;
  constexpr double kEarned = 0.9;
  constexpr double kSpendingSeconds = 0.5;
  // Sampling always gets this part of the share, so that not even a flood of scrapes can stop it.
  constexpr double kGuaranteed = 0.25;
  // The share of a core that the present credit leaves to sampling.
  const auto allowed = [&] { return std::max(credit_seconds_ / kSpendingSeconds, kGuaranteed * share_); };

  const double seconds = to_seconds(now - settled_at_);
  settled_at_ = now;
  const double foreseen = std::min(to_seconds(stretchable), allowed() * seconds);
  lump_seconds_ = std::clamp(lump_seconds_ + to_seconds(used) - foreseen - share_ * seconds, 0.0, 5 * share_);
  has_started_ |= lump_seconds_ == 0 && now - began_at_ >= kSecond;
  if (has_started_)
    reserve_seconds_ = std::max(reserve_seconds_ * std::exp(-seconds / kReserveSeconds), lump_seconds_);
  const double earned = (kEarned * share_ - reserve_seconds_ / kWindowSeconds) * seconds;
  credit_seconds_ = std::clamp(credit_seconds_ + earned - to_seconds(used), -3 * share_, share_);
  const double latest_demand = to_seconds(stretchable) / seconds * stretch_;
  // Targets are read in sweeps, which a large stretch puts seconds apart. A demand that fell between two
  // would be at its lowest just as the next is planned.
  const double smoothing_seconds = std::clamp(stretch_ / 5, 0.7, 5.0);
  demand_ += (latest_demand - demand_) * (1 - std::exp(-seconds / smoothing_seconds));
  stretch_ = std::clamp(demand_ / allowed(), 1.0, kMaxStretch);
}

}  // namespace jobgauge
