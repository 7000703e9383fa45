#pragma once

#include <memory>
#include <optional>

#include "core/energy/meter.hpp"

namespace jobgauge::energy {

// One target's energy. With a weight, it gets at each instant that part of the node's which its weight is of
// all the accounts' together, so their shares add up to the node's. Without one, it gets the whole.
class Account {
 public:
  // `earlier` is what the target had used before, with the time since then as missed.
  Account(std::shared_ptr<Meter> meter, std::optional<std::int64_t> weight, const Usages& earlier);
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account();

  [[nodiscard]] Usages usages(bool read_now) const { return until(meter_->totals(read_now)); }

  // Does nothing to an account that has no weight.
  void reweigh(std::int64_t weight);

 private:
  [[nodiscard]] Usages until(const Meter::Totals& totals) const;

  std::shared_ptr<Meter> meter_;
  std::optional<std::int64_t> weight_;
  // What the account had come to when the meter's totals were `settled_at_`.
  Usages settled_;
  Meter::Totals settled_at_;
};

}  // namespace jobgauge::energy
