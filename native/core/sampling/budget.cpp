#include "core/sampling/budget.hpp"

#include <algorithm>
#include <cmath>

namespace jobgauge {

Budget::Budget(double share, Nanos now) : share_(share), settled_at_(now), credit_seconds_(share) {}

void Budget::settle(Nanos now, Nanos used, Nanos stretchable) {
  constexpr double kEarned = 0.9;
  constexpr double kSpendingSeconds = 0.5;
  constexpr double kSmoothingSeconds = 0.7;
  // What the rest of the process spends, on a flood of scrapes say, slows sampling and never stops it.
  constexpr double kGuaranteed = 0.25;

  const double seconds = to_seconds(now - settled_at_);
  settled_at_ = now;
  credit_seconds_ =
      std::clamp(credit_seconds_ + kEarned * share_ * seconds - to_seconds(used), -5 * share_, share_);
  const double latest_demand = to_seconds(stretchable) / seconds * stretch_;
  demand_ += (latest_demand - demand_) * (1 - std::exp(-seconds / kSmoothingSeconds));
  const double allowed = std::max(credit_seconds_ / kSpendingSeconds, kGuaranteed * share_);
  stretch_ = std::clamp(demand_ / allowed, 1.0, kMaxStretch);
}

}  // namespace jobgauge
