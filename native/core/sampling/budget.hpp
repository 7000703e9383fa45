#pragma once

#include "core/units.hpp"

namespace jobgauge {

// Keeps CPU time within a share of one core by multiplying every target's interval by the same factor, which
// is called the stretch. It reads no clock.
//
// Credit is CPU time that may be spent. It is earned at nine tenths of the share and saved up to one second's
// worth, so that no ten seconds go over. Sampling may spend its credit in half a second, which lets a burst
// through at the full rate.
//
// A lump is a burst of work that the stretch cannot hold back once it has begun, such as a scrape, or a sweep
// of many targets. It cannot be paid for afterwards, so some credit is held back for the next one.
class Budget {
 public:
  static constexpr Nanos kPeriod = 100 * kMillisecond;
  static constexpr double kMaxStretch = 200;

  Budget(double share, Nanos now);

  // Works out a new stretch. `used` is all the CPU time since the last call, and `stretchable` is the part of
  // it that longer intervals would reduce.
  void settle(Nanos now, Nanos used, Nanos stretchable);

  [[nodiscard]] bool is_due(Nanos now) const { return now - settled_at_ >= kPeriod; }
  // The stretch is 1 or more.
  [[nodiscard]] double stretch() const { return stretch_; }

 private:
  double share_;
  Nanos began_at_;
  // True once start-up is over. Start-up is a lump too, but nothing need be held back for another.
  bool has_started_ = false;
  Nanos settled_at_;
  double credit_seconds_;
  // The CPU time by which the current lump has gone over the share.
  double lump_seconds_ = 0;
  // The recent maximum of `lump_seconds_`, which is held back for the next lump.
  double reserve_seconds_ = 0;
  // The share of a core that sampling would take with no stretch.
  double demand_ = 0;
  double stretch_ = 1;
};

}  // namespace jobgauge
