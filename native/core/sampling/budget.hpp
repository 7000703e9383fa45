#pragma once

#include "core/units.hpp"

namespace jobgauge {

// Keeps CPU time within a share of one core by stretching every target's interval by the same factor.
// It reads no clock.
//
// Credit is earned at nine tenths of the share and holds one second's worth, so that no ten seconds go
// over. Sampling may spend its credit in half a second, which lets a burst through at the full rate.
// Work that comes in lumps, as scrapes do, cannot be paid for afterwards, so room is kept for the next one.
class Budget {
 public:
  static constexpr Nanos kPeriod = 100 * kMillisecond;
  static constexpr double kMaxStretch = 200;

  Budget(double share, Nanos now);

  // Since the last call, `used` was spent in all, and `stretchable` of that on what a stretch would thin out.
  void settle(Nanos now, Nanos used, Nanos stretchable);

  [[nodiscard]] bool is_due(Nanos now) const { return now - settled_at_ >= kPeriod; }
  // 1 or more.
  [[nodiscard]] double stretch() const { return stretch_; }

 private:
  double share_;
  Nanos began_at_;
  // Starting up is a lump too, but one that does not come again.
  bool has_started_ = false;
  Nanos settled_at_;
  double credit_seconds_;
  // Unstretchable work beyond the share, while that lasts, and the most that it has lately come to.
  double lump_seconds_ = 0;
  double reserve_seconds_ = 0;
  // The share of a core that sampling would take with no stretch.
  double demand_ = 0;
  double stretch_ = 1;
};

}  // namespace jobgauge
