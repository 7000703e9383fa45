#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/probe.hpp"
#include "core/target_reader.hpp"

namespace jobgauge {

// Passes on the values that a target's reader works out beside memory and CPU time.
class ReaderProbe final : public Probe {
 public:
  // There is the name of a value for each channel. `reader` must outlive the probe.
  ReaderProbe(std::vector<Channel> channels, const TargetReader& reader, std::vector<std::string> names)
      : Probe(std::move(channels)), reader_(reader), names_(std::move(names)) {}

  void read(Values& values) override {
    for (size_t index = 0; index < names_.size(); ++index) values[index] = reader_.value(names_[index]);
  }

 private:
  const TargetReader& reader_;
  std::vector<std::string> names_;
};

}  // namespace jobgauge
