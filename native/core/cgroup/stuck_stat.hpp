#pragma once

#include <algorithm>

#include "core/units.hpp"

namespace jobgauge::cgroup {

// Keeps count of needed memory that was known, and that a parent's stuck memory.stat leaves out. The tmpfs
// files of a child that has just been removed are such memory.
//
// Usage is never stale. So what drops out of the stats at a refresh, and stays in usage, is still there.
class StuckStat {
 public:
  // These are of a whole hierarchy.
  struct Totals {
    // The needed memory that is, or may come to be, in a parent's stat alone: all but the leaves' heaps.
    Bytes lasting = 0;
    Bytes cache = 0;
    // The usage that the stats put down neither to needed memory nor to the cache.
    Bytes unexplained = 0;
  };

  // Only a refresh reads parents, so only that can lose anything to them.
  void note_refresh(Nanos now, const Totals& latest) {
    if (hidden() == 0) hidden_since_ = now;
    const Bytes still_hidden = now - hidden_since_ < kLongestStuck ? hidden() : 0;
    not_needed_ = std::max<Bytes>(least_unexplained_ - still_hidden, 0) +
                  std::max<Bytes>(totals_.cache - latest.cache, 0);
    most_hidden_ = std::max<Bytes>(still_hidden + totals_.lasting - latest.lasting, 0);
    totals_ = latest;
    least_unexplained_ = latest.unexplained;
    most_hidden_ = hidden();
  }

  void note_tick(const Totals& latest) {
    totals_ = latest;
    least_unexplained_ = std::min(least_unexplained_, latest.unexplained);
  }

  [[nodiscard]] Bytes hidden() const {
    return std::clamp<Bytes>(totals_.unexplained - not_needed_, 0, most_hidden_);
  }

 private:
  // The kernel brings every memory.stat up to date each 2 s.
  static constexpr Nanos kLongestStuck = 3 * kSecond;

  Totals totals_;
  // This is since the latest refresh. Memory that is being freed leaves the stats before it leaves usage.
  Bytes least_unexplained_ = 0;
  // The unexplained usage that is known to be something else: dentries, or cache that is left out too.
  Bytes not_needed_ = 0;
  Bytes most_hidden_ = 0;
  Nanos hidden_since_ = 0;
};

}  // namespace jobgauge::cgroup
