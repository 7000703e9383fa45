#pragma once

#include "core/sampling/pace.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// Decides how often and how deeply one of many jobs is read, from how it behaves. It reads no clock.
//
//   growing, or near its limit   Every millisecond.
//   in its first two seconds     Every 10 ms with the watermark, whatever the budget, as it may soon be gone.
//   otherwise                    A glance every 60 ms and whenever the `HostGrowthTrigger` fires.
//                                Without a trigger, a glance every 20 ms.
//   and while a `SpikeWitness` stands  A glance every 480 ms, and whenever the trigger fires.
class AdaptiveRate {
 public:
  static constexpr Nanos kBusyInterval = kMillisecond;
  static constexpr Nanos kNewInterval = 10 * kMillisecond;
  static constexpr Nanos kQuietInterval = 20 * kMillisecond;
  static constexpr Nanos kTriggeredInterval = 60 * kMillisecond;
  static constexpr int kGlancesPerWitnessed = 8;

  AdaptiveRate(Nanos born_at, Nanos now, Bytes needed);

  [[nodiscard]] bool is_new(Nanos now) const;

  [[nodiscard]] bool is_quiet(Nanos now) const { return now >= busy_until_ && !is_new(now); }

  // Whether a reading is one that no stretch would have saved. A new job has one in each `kNewInterval`.
  bool claim_unstretched(Nanos now);

  // Says how deeply to read now. The costlier readings are spaced out by `stretch` too. `cpu` is the job's
  // CPU time.
  Depth choose_depth(Nanos now, double stretch, Nanos cpu);

  void observe(Nanos now, Bytes needed, bool near_limit, double stretch);

  void set_witnessed(bool is_witnessed) { is_witnessed_ = is_witnessed; }

  [[nodiscard]] Pace pace(Nanos now, bool has_trigger, double stretch) const;

 private:
  Nanos born_at_;
  Nanos refreshed_at_;
  Nanos cpu_at_refresh_ = 0;
  Nanos totals_at_;
  // The count starts anywhere, so that jobs that were found together do not all have their costly readings
  // at once.
  std::int64_t glances_;
  Nanos busy_until_ = 0;
  Nanos claimed_at_ = 0;
  bool is_witnessed_ = false;
  // Growth is measured from this level of needed memory.
  Bytes floor_;
};

}  // namespace jobgauge
