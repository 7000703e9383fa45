#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/probe.hpp"
#include "core/proc/tree_reader.hpp"

namespace jobgauge::proc {

// Passes on the counters that a `TreeReader` adds up beside CPU time.
class TreeProbe final : public Probe {
 public:
  // There is the name of a counter for each channel. `tree` must outlive the probe.
  TreeProbe(std::vector<Channel> channels, const TreeReader& tree, std::vector<std::string> counters)
      : Probe(std::move(channels)), tree_(tree), counters_(std::move(counters)) {}

  void read(Values& values) override {
    for (size_t index = 0; index < counters_.size(); ++index) values[index] = tree_.counter(counters_[index]);
  }

 private:
  const TreeReader& tree_;
  std::vector<std::string> counters_;
};

}  // namespace jobgauge::proc
