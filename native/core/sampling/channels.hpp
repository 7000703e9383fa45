#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/probe.hpp"

namespace jobgauge {

struct ChannelValue {
  // The name is good for as long as the `Channels` that gave it.
  std::string_view name;
  double value = 0;
};

// A channel that has never been read is left out.
using ChannelValues = std::vector<ChannelValue>;

// Folds the readings of a target's probes. A counter counts from its first reading, and never falls.
class Channels {
 public:
  explicit Channels(std::vector<std::unique_ptr<Probe>> probes);

  // Has counters count from the kernel's own zero, and peaks start from what an earlier watch saw.
  // Call it before the first `read`.
  void count_from_origin(const std::map<std::string, double>& earlier_peaks);

  void read();
  // Starts each peak again from the latest reading.
  void open_segment();
  // Destroys the probes, and keeps the values.
  void close() { probes_.clear(); }

  // Counters since the start, and peaks within the open segment.
  [[nodiscard]] ChannelValues of_segment() const { return values(&State::in_segment); }
  // Counters and peaks since the start.
  [[nodiscard]] ChannelValues of_whole() const { return values(&State::in_whole); }

 private:
  struct State {
    Channel channel;
    std::optional<double> origin;
    std::optional<double> latest;
    std::optional<double> in_segment;
    std::optional<double> in_whole;

    void add(double reading);
  };

  [[nodiscard]] ChannelValues values(std::optional<double> State::*which) const;

  std::vector<std::unique_ptr<Probe>> probes_;
  // The channels of all the probes, in their order.
  std::vector<State> states_;
  Probe::Values readings_;
};

}  // namespace jobgauge
