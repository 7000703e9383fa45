// Needed memory, charged memory and CPU time are read on the hot path, by a `TargetReader`. Every other
// figure is a named channel of a probe, which the sampler carries to JavaScript without knowing what it
// means.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace jobgauge {

// How the readings of a channel become the figure of a stretch of time.
enum class Fold {
  kCounter,  // The reading at the end, less the one at the start.
  kPeak,     // The highest reading.
  kLatest,   // The reading at the end.
};

struct Channel {
  std::string name;
  Fold fold = Fold::kCounter;
};

// A probe is read at each mark, and otherwise when its target's reader sets `Reading::probes_due_at`. That
// happens on the sampling thread, so `read` must not block. One thread at a time calls it.
class Probe {
 public:
  using Values = std::vector<std::optional<double>>;

  explicit Probe(std::vector<Channel> channels) : channels_(std::move(channels)) {}
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  virtual ~Probe() = default;

  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }

  // `values` has an empty place for each channel. The probe fills those that it can read.
  virtual void read(Values& values) = 0;

 private:
  std::vector<Channel> channels_;
};

}  // namespace jobgauge
