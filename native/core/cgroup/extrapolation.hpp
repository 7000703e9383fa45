#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/units.hpp"

namespace jobgauge::cgroup {

// Says when a tick may skip memory.stat, and take a change in usage for the same change in needed memory.
//
// That is allowed only below the recent peak, where a wrong guess cannot set a new one. Memory that rises and
// falls spends most of its time there. Once nothing but needed memory has moved for a while, it is
// followed for longer, and the peak of the period before counts too. A fall can hide a rise of another kind,
// so it is followed for longer only if not even all of usage would be a peak.
class Extrapolation {
 public:
  [[nodiscard]] bool is_allowed(Nanos now, Bytes needed) const {
    const Nanos longest = is_trusted_change(now) ? kLongestWhenTrusted : kLongest;
    return now - measured_at_ < longest && needed < std::max(peak_, is_trusted(now) ? earlier_peak_ : 0);
  }
  [[nodiscard]] bool is_trusted_change(Nanos now) const { return is_trusted(now) && !may_hide_peak_; }

  // This is for each reading that does not extrapolate.
  void note_measured(Nanos now) {
    measured_at_ = now;
    may_hide_peak_ = false;
  }
  void note_fall(Bytes usage) { may_hide_peak_ |= usage >= std::max(peak_, earlier_peak_); }

  // This comes after every reading. `unneeded` is the file cache, and what was given back lazily.
  void note_figures(Bytes needed, Bytes unneeded) {
    peak_ = std::max(peak_, needed);
    if (unneeded_moved_at_ != kNever && std::abs(unneeded - unneeded_) <= kMiB) return;
    unneeded_ = unneeded;
    unneeded_moved_at_ = measured_at_;
  }

  void begin_period() { earlier_peak_ = std::exchange(peak_, 0); }
  // A segment has a peak of its own.
  void begin_segment() { earlier_peak_ = peak_ = 0; }

 private:
  static constexpr Nanos kLongest = 5 * kMillisecond;
  static constexpr Nanos kLongestWhenTrusted = 20 * kMillisecond;
  static constexpr Nanos kTrustedAfter = 2 * kSecond;

  [[nodiscard]] bool is_trusted(Nanos now) const { return now - unneeded_moved_at_ >= kTrustedAfter; }

  Nanos measured_at_ = 0;
  bool may_hide_peak_ = false;
  // The highest needed memory in this period, and in the one before.
  Bytes peak_ = 0;
  Bytes earlier_peak_ = 0;
  Bytes unneeded_ = 0;
  Nanos unneeded_moved_at_ = kNever;
};

}  // namespace jobgauge::cgroup
