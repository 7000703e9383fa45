#pragma once

#include <functional>

#include "core/sampling/adaptive_rate.hpp"
#include "core/sampling/recent_peak.hpp"
#include "core/sampling/watch.hpp"

namespace jobgauge {

// A target as it stands, for a scrape or a poll.
struct Gauges {
  // The totals, the energy, the channels and the peaks all count from when the cgroup was made.
  Reading reading;
  energy::Usages energy;
  ChannelValues channels;
  Peaks peaks;
  Bytes peak_heap = 0;
  RecentPeak::Value recent;
  TickCounts counts;
  std::optional<gpu::Uses> gpus;
};

// A watch of a cgroup that is one of many, as the agent's are. It is read as often as its `AdaptiveRate`
// calls for, within the sampler's budget. Its times and totals count from when the cgroup was made.
class AdaptiveWatch final : public Watch {
 public:
  AdaptiveWatch(Target target, Nanos epoch, std::function<void()> on_event, const Past& past,
                Nanos recent_window);

  // With `read_now`, the target is read first.
  Gauges gauges(bool read_now);
  // Changes its weight in the sharing of the node's energy.
  void reweigh(std::int64_t weight);

 private:
  void tick(Nanos now, TickContext& context) override;
  void keep_sample() override;
  [[nodiscard]] Urgency urgency_of_samples(Nanos now) const override;
  // Its marks are for steps, which come several at a time, and are noticed no sooner than this anyway.
  [[nodiscard]] bool is_fresh_for_mark(Nanos now) const override { return now - exact_until_ < kMillisecond; }
  void on_mark(Nanos /*now*/) override { lose_witness(); }
  void lose_witness();
  void keep_peaks(const Reading& reading);

  AdaptiveRate rate_;
  // Whether the target can have a spike that only the `HostGrowthTrigger` would find.
  bool needs_trigger_ = true;
  // The latest glance that found the target at rest, and so took no reading.
  Nanos rested_at_ = 0;
  Sample last_sample_;
  MemoryParts last_parts_;
  RecentPeak recent_;
  Bytes peak_heap_ = 0;
};

}  // namespace jobgauge
