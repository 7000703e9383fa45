#pragma once

#include <cstdint>
#include <optional>

#include "core/sampling/histogram.hpp"
#include "core/sampling/pace.hpp"
#include "core/units.hpp"

namespace jobgauge {

struct TickCounts {
  std::int64_t ticks = 0;
  // Deadlines that passed without a reading, for any reason.
  std::int64_t missed = 0;
  // The missed deadlines that were given up to stay within the CPU budget.
  std::int64_t throttled = 0;
  // The time of the deadlines that were passed over on purpose, because memory was still.
  Nanos rested = 0;
  Nanos longest_gap = 0;
  std::optional<Nanos> lateness_p50;
  std::optional<Nanos> lateness_p99;
};

// Says when one target is next due. It reads no clock.
//
// Deadlines are whole intervals after `epoch`, so targets with the same interval share a wake-up, and
// one that has passed is skipped, never made up for. Reading may cost 7% of a core, or 70 us a tick if
// that is more, which with waking up is a tenth. Short bursts can go beyond that; after them, ticks are left
// out to repay it.
class Schedule {
 public:
  Schedule(Nanos epoch, Nanos interval, Nanos now);

  [[nodiscard]] Nanos deadline() const { return deadline_; }
  // What a tick may cost on average.
  [[nodiscard]] Nanos allowance() const { return allowance_; }

  // A tick was served between `began` and `ended`, at a `cost` in CPU time.
  void served(Nanos began, Nanos ended, Nanos cost);
  // Takes the place of `served` for a target whose pace and next deadline are set from outside.
  void paced(Nanos began, const Pace& pace, Nanos next);
  // Passes over the deadlines before `time`, which do not count as missed.
  void rest_until(Nanos time);
  // Takes back those of them that are still to come. Returns whether there were any.
  bool end_rest(Nanos now);
  // The target was read at `time` for another reason, such as a mark.
  void read_at(Nanos time);

  [[nodiscard]] TickCounts counts() const;
  [[nodiscard]] const TickCounts& counts_without_lateness() const { return counts_; }

 private:
  Nanos interval_;
  Nanos deadline_;
  // The latest rest has put `deadline_` off by this much.
  Nanos rest_ = 0;
  Nanos allowance_;
  Nanos credit_;
  Nanos last_read_;
  // The fraction of a tick that a stretch has left out, and that is not counted yet.
  double left_out_ = 0;
  TickCounts counts_;
  Histogram lateness_;
};

}  // namespace jobgauge
