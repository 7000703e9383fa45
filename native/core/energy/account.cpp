#include "core/energy/account.hpp"

#include <utility>

namespace jobgauge::energy {

Account::Account(std::shared_ptr<Meter> meter, std::optional<std::int64_t> weight, const Usages& earlier)
    : meter_(std::move(meter)),
      weight_(weight),
      settled_(earlier),
      settled_at_(meter_->add_weight(weight.value_or(0))) {}

Account::~Account() {
  if (weight_) meter_->add_weight(-*weight_);
}

void Account::reweigh(std::int64_t weight) {
  if (!weight_ || weight == *weight_) return;
  const Meter::Totals totals = meter_->add_weight(weight - *weight_);
  settled_ = until(totals);
  settled_at_ = totals;
  weight_ = weight;
}

Usages Account::until(const Meter::Totals& totals) const {
  Usages usages;
  for (size_t kind = 0; kind < usages.size(); ++kind) {
    const auto& end = totals[kind];
    if (!end) continue;
    const Usage start = settled_at_[kind].value_or(Usage{});
    Usage& usage = usages[kind].emplace(settled_[kind].value_or(Usage{}));
    const double node_joules = end->node_joules - start.node_joules;
    usage.joules += weight_ ? (end->joules - start.joules) * static_cast<double>(*weight_) : node_joules;
    usage.node_joules += node_joules;
    usage.missed += end->missed - start.missed;
  }
  return usages;
}

}  // namespace jobgauge::energy
